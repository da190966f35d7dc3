"""Where a JSON file's records are: in a list, one after another, or under a wrapper's key."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from core.datasets.readers.errors import AmbiguousTable, MalformedJson, shown
from core.datasets.readers.json_scanner import Scanner
from core.datasets.readers.matching import MAX_COLUMNS, fits
from core.datasets.readers.names import some
from core.datasets.readers.options import ReadOptions
from core.datasets.readers.text_file import TextFile
from core.errors import InvalidArguments
from core.sql.columns import Column

Record = dict[str, Any]
Keys = tuple[str, ...]  # the way from the outermost object to a value

WHOLE = "$"
_BATCH_CHARACTERS = 200_000
_WRAPPER_DEPTH = 3
WRAPPER_KEYS = ("data", "results", "records", "rows", "value", "features", "hits")
# Narrow enough to leave a header such as `[id],[name]` to CSV.
_START = re.compile(
    r"""(?:\s|(?://|```)[^\n]*\n|/\*.*?\*/)*+(?:\{\s*(?:["'}]|/[/*]|\w+\s*:)|\[\s*(?:[\[{]|/[/*]|\]\s*\Z"""
    r"""|(?:"[^"]*"|-?\d[\d.eE+-]*|true|false|null)\s*(?:,|\]\s*\Z)))""",
    re.DOTALL,
)


def is_json(text: TextFile) -> bool:
    with text.open(errors="replace") as file:
        return bool(_START.match(file.read(10_000)))


class Records:
    def __init__(
        self, text: TextFile, options: ReadOptions, existing: Sequence[Column] | None
    ) -> None:
        self._text = text
        self._keys: Keys = ()
        self.notes: list[str] = []
        if options.records != WHOLE and (outline := self._outline()):
            self._choose(outline, options, existing)

    @property
    def are_bare(self) -> bool:
        """Whether no object is wrapped around them."""
        return not self._keys

    def batches(self) -> Iterator[tuple[range, list[Record]]]:
        """The records from the top, with their numbers."""
        with self._text.open() as file:
            scanner = Scanner(file)
            batch: list[Record] = []
            first, end = 1, _BATCH_CHARACTERS
            for record in _values(scanner, self._keys):
                if type(record) is not dict:
                    raise MalformedJson(
                        f"Record {first + len(batch)} is not an object.",
                        hint='Write each row as {"column": value}.',
                    )
                batch.append(record)
                if scanner.characters_read > end:
                    yield range(first, first + len(batch)), batch
                    first, end = first + len(batch), scanner.characters_read + _BATCH_CHARACTERS
                    batch = []
            yield range(first, first + len(batch)), batch

    def _outline(self) -> dict[Keys, int | None]:
        """If the file is one object: its values, with the length of each list of objects."""
        with self._text.open() as file:
            scanner = Scanner(file)
            if scanner.peek() != "{":
                return {}
            outline: dict[Keys, int | None] = {}
            for keys, length in _outlined(scanner, ()):
                if keys in outline:
                    raise MalformedJson(f"The first object has the key {shown(keys[-1])} twice.")
                if len(outline) < 10 * MAX_COLUMNS or length is not None:
                    outline[keys] = length
            return {} if scanner.peek() else outline

    def _choose(
        self,
        outline: dict[Keys, int | None],
        options: ReadOptions,
        existing: Sequence[Column] | None,
    ) -> None:
        lists = {".".join(keys): keys for keys, length in outline.items() if length is not None}
        outer = list(dict.fromkeys(keys[0] for keys in outline))
        if options.records:
            if options.records not in lists:
                raise InvalidArguments(
                    f"records: the file has no list of objects under {shown(options.records)}.",
                    hint=f"It has {some(list(lists))}." if lists else None,
                )
            likely = [options.records]
        elif existing and fits(outer, options, existing):
            return
        else:
            likely = [name for name in lists if lists[name][-1].lower() in WRAPPER_KEYS]
            filled = [name for name in lists if outline[lists[name]]]
            # An object with an id of its own, such as an order with its lines, is itself a row.
            is_row = any(re.fullmatch(r"(?i:id|.*_id)|.*[a-z]I[dD]", key) for key in outer)
            if not likely and filled and is_row:
                self.notes.append(
                    f"Read the file as one row."
                    f" For a list's rows, set `records` to {some(filled, 'or')}."
                )
                return
            likely = likely or filled or (list(lists) if existing else [])
        if len(likely) > 1:
            raise AmbiguousTable(
                f"The file has several lists of records: {some(likely)}.",
                hint=f"Set `records` to one of them, or to `{WHOLE}` to read the file as one row.",
            )
        if likely:
            self._keys = lists[likely[0]]
            if others := [".".join(keys) for keys in outline if keys != self._keys]:
                self.notes.append(
                    f"Read the records under {shown(likely[0])}, and left out {some(others)}."
                    f" Set `records` to another key, or to `{WHOLE}` to read the file as one row."
                )


def _outlined(scanner: Scanner, keys: Keys) -> Iterator[tuple[Keys, int | None]]:
    if scanner.peek() == "{" and len(keys) < _WRAPPER_DEPTH:
        for key in scanner.members():
            yield from _outlined(scanner, (*keys, key))
    elif scanner.peek() == "[":
        length = objects = 0
        for item in scanner.items():
            length, objects = length + 1, objects + (type(item) is dict)
        yield keys, length if objects or not length else None
    else:
        scanner.value()
        yield keys, None


def _values(scanner: Scanner, keys: Keys) -> Iterator[Any]:
    if keys:
        for wanted in keys:
            for key in scanner.members():
                if key == wanted:
                    break
                for _ in _outlined(scanner, ()):
                    pass
        yield from scanner.items()
        return
    while sign := scanner.peek():
        if sign == "[":
            yield from scanner.items()
        else:
            yield scanner.value()
