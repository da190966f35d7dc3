"""What a statement in the binary log can do to rows. The log has no rows for these."""

import re
from dataclasses import dataclass

# A comment that starts with `!` or `M!` is run, so only its opening is passed over.
_TOKEN = re.compile(
    r"""/\*M?!\d*|/\*.*?\*/|(?:--\s|\#)[^\n]*|'(?:[^'\\]|\\.)*'"""
    r"""|(`(?:[^`]|``)*`|"(?:[^"]|"")*"|[\w$\x80-\uffff]+|[.,()])""",
    re.DOTALL,
)
_HARMLESS = {"analyze", "optimize", "grant", "revoke", "flush", "savepoint", "release"}
_OBJECTS = {"table", "database", "schema", "index", "view", "trigger", "procedure", "function"}
_OBJECTS |= {"event", "user", "role", "sequence", "temporary"}
_FILLER = {"if", "not", "exists"}
_INDEXES = {"index", "key", "unique", "fulltext", "spatial"}

Name = tuple[str, str]  # a database and a table


@dataclass(frozen=True)
class Statement:
    database: str
    spelled: list[str]  # a quoted name keeps its quotes
    words: list[str]  # the same in lower case

    @classmethod
    def of(cls, database: str, text: str) -> "Statement":
        spelled = list(filter(None, _TOKEN.findall(text)))
        return cls(database, spelled, [each.lower() for each in spelled])

    def starts(self, *words: str) -> bool:
        return tuple(self.words[: len(words)]) == words

    @property
    def truncated(self) -> Name | None:
        if not self.starts("truncate"):
            return None
        return self._name(2 if self.starts("truncate", "table") else 1)

    def may_change(self, table: Name) -> bool:
        """It errs towards yes, which costs only a new snapshot."""
        table = lower(table)  # some servers ignore case
        verb, places = next(iter(self.words), "flush"), range(len(self.words))
        subject = next((each for each in self.words if each in _OBJECTS), "table")
        if verb in _HARMLESS or (verb in ("create", "alter", "drop") and subject != "table"):
            named = map(unquoted, self.words)
            is_dropped = verb == "drop" or self.starts("create", "or")
            return is_dropped and subject in ("database", "schema") and table[0] in named
        if verb in ("create", "alter"):
            named_at = [at for at in places if self._follows(at, "table", "to", "as", "rename")]
            return not self._only_indexes() and table in map(lower, map(self._name, named_at))
        return table in map(lower, map(self._name, places))

    def _only_indexes(self) -> bool:
        """ALTER TABLE t ADD INDEX ..., DROP INDEX ..."""
        first = self.words.index("table") + 2 if self.starts("alter", "table") else 0
        clauses, depth = [first + 2 * (self.words[first : first + 1] == ["."])], 0
        for at, word in enumerate(self.words):
            depth += (word == "(") - (word == ")")
            clauses += [at + 1] if word == "," and not depth else []
        return bool(first) and all(
            verb in ("algorithm", "lock") or (verb in ("add", "drop") and subject in _INDEXES)
            for verb, subject in ([*self.words[at : at + 2], "", ""][:2] for at in clauses)
        )

    def _follows(self, at: int, *words: str) -> bool:
        before = (self.words[place] for place in range(at - 1, -1, -1))
        return next((each for each in before if each not in _FILLER), None) in words

    def _name(self, at: int) -> Name:
        first, dot, second = [*self.spelled[at : at + 3], "", "", ""][:3]
        if dot == ".":
            return unquoted(first), unquoted(second)
        is_qualified = at > 0 and self.words[at - 1] == "."
        return "" if is_qualified else self.database, unquoted(first)


def lower(name: Name) -> Name:
    return name[0].lower(), name[1].lower()


def unquoted(word: str) -> str:
    return word[1:-1].replace(word[0] * 2, word[0]) if word.startswith(("`", '"')) else word
