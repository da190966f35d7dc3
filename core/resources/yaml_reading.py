"""YAML as people mean it, with the line of each value.

A plain value is a number or a boolean only if it is spelled as Python would print one, so `no`,
`010`, `1.10` and `2026-10-03` stay text. The field that takes a value then converts it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from core.errors import LimitExceeded, Refusal
from core.resources.faults import InvalidYaml

Place = tuple[str | int, ...]

MAX_DEPTH = 30
MAX_CHARACTERS = 50 * 10**6
_VALUE_COST = 50
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,99}")
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+(e[-+][0-9]+)?")
_UNSEEN = {
    "\t": "Indent with spaces, not tabs.",
    "\xa0": "This line or the one before holds a no-break space. Type a plain one.",
}
_QUOTING = "Check the indentation, and put quotes around a value that holds `: `, ` #` or `{`."


class Unreadable(Exception):
    def __init__(self, line: int, refusal: Refusal) -> None:
        self.line, self.refusal = line, refusal


@dataclass
class Budget:
    """Anchors and `.sql` files can be used many times, and each use counts."""

    spent: int = 0

    def spend(self, characters: int) -> None:
        if self.spent + characters > MAX_CHARACTERS:
            raise LimitExceeded(
                f"With anchors and SQL files written out, files may have {MAX_CHARACTERS:,} "
                "characters.",
                hint="Repeat less, or apply fewer files at a time.",
            )
        self.spent += characters


@dataclass
class Tree:
    """One document. `start`, `end` and `scalars` are offsets in the file's text."""

    start: int
    end: int = 0
    value: Any = None
    lines: dict[Place, int] = field(default_factory=dict)
    scalars: list[tuple[int, int]] = field(default_factory=list)

    def line_of(self, place: Place) -> int:
        """What is missing, or comes from an anchor, is at the line of what holds it."""
        while place not in self.lines:
            place = place[:-1]
        return self.lines[place]


def read_trees(text: str, budget: Budget) -> Iterator[Tree]:
    events = yaml.parse(text, yaml.CSafeLoader)
    try:
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                yield _Reader(events, budget, event).tree
    except yaml.MarkedYAMLError as error:
        # Without the library's excerpt, which may hold a password.
        mark, opened = error.problem_mark, error.context_mark
        is_unclosed = opened and re.search("quoted|flow|simple key", error.context or "")
        line = getattr(opened if is_unclosed else mark, "line", 0) + 1
        said = " ".join(filter(None, (error.problem, error.context)))
        near = "".join(text.split("\n")[max(line - 2, 0) : line])
        hint = next((_UNSEEN[each] for each in reversed(near) if each in _UNSEEN), _QUOTING)
        raise Unreadable(line, InvalidYaml(f"This is not YAML: {said}.", hint=hint)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        refusal = InvalidYaml("The line holds a control character.", hint="Remove it.")
        raise Unreadable(line, refusal) from None


class _Reader:
    def __init__(self, events: Iterator[Any], budget: Budget, opening: Any) -> None:
        self._events, self._budget = events, budget
        self._anchors: dict[str, tuple[Any, int]] = {}
        self.tree = Tree(start=opening.end_mark.index if opening.explicit else 0)
        self.tree.value = self._value(next(events), ())
        self.tree.end = next(events).start_mark.index

    def _value(self, event: Any, place: Place) -> Any:
        line, spent_before = event.start_mark.line + 1, self._budget.spent
        self.tree.lines.setdefault(place, line)
        try:
            if isinstance(event, yaml.AliasEvent):
                return self._aliased(str(event.anchor))
            if len(place) > MAX_DEPTH:
                raise LimitExceeded(f"A file may be nested {MAX_DEPTH} levels deep.")
            if event.tag not in (None, "tag:yaml.org,2002:str"):
                raise InvalidYaml("Tags are not read.", hint="Quote a value that starts with `!`.")
            self._budget.spend(_VALUE_COST + len(getattr(event, "value", "")))
        except Refusal as refusal:
            raise Unreadable(line, refusal) from None
        if isinstance(event, yaml.ScalarEvent):
            self._note_scalar(event)
            value = _typed(event.value) if event.implicit[0] else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(each, (*place, at)) for at, each in enumerate(self._items())]
        else:
            value = self._mapping(place)
        if event.anchor:
            self._anchors[event.anchor] = value, self._budget.spent - spent_before
        return value

    def _aliased(self, anchor: str) -> Any:
        if anchor not in self._anchors:
            raise InvalidYaml(
                "No anchor of this name comes earlier in the document.",
                hint="Quote a value that starts with `*`.",
            )
        value, size = self._anchors[anchor]
        self._budget.spend(size)
        return value

    def _items(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, place: Place) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key in self._items():
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarEvent):
                hint = "Put quotes around a value that starts with `{{`."
                raise Unreadable(line, InvalidYaml("A key must be plain text.", hint=hint))
            if key.value.startswith("\xa0"):
                raise Unreadable(line, InvalidYaml("The indent is not YAML.", hint=_UNSEEN["\xa0"]))
            at = (*place, key.value)
            if key.value in own:
                said = f"`{key.value}` is given twice, first on line {self.tree.lines[at]}."
                hint = "Keep one." if place else "Keep one, or put `---` between two resources."
                raise Unreadable(line, InvalidYaml(said, hint=hint))
            self._note_scalar(key)
            self.tree.lines[at] = line
            own[key.value] = self._value(next(self._events), at)
        merged = own.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, dict):
                refusal = InvalidYaml("`<<` takes a mapping.", hint="Write `<<: *anchor`.")
                raise Unreadable(self.tree.lines[*place, "<<"], refusal)
            own = other | own
        return own

    def _note_scalar(self, event: Any) -> None:
        self.tree.scalars.append((event.start_mark.index, event.end_mark.index))


def _typed(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if _WHOLE.fullmatch(text):
        return int(text)
    if (found := _FRACTION.fullmatch(text)) and (found[1] or repr(float(text)) == text):
        return float(text)
    return text
