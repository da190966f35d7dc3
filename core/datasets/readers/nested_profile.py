"""A column of text whose cells hold a dataset's lists, structs or maps."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from io import StringIO
from typing import Any

from core.datasets.readers.cells import kind_of
from core.datasets.readers.column_profile import ColumnProfile
from core.datasets.readers.errors import MalformedJson, shown
from core.datasets.readers.json_scanner import Scanner
from core.datasets.readers.options import ReadOptions
from core.datasets.readers.reading import SPACE
from core.datasets.readers.shapes import Setting, Shape, text_leaves
from core.sql.quoting import string
from core.sql.sandbox import Connection

# DuckDB's cast drops the backslash of any other escape, so that \n would become n.
_KNOWN_ESCAPES = re.compile(r"""(?:[^\\]|\\[\\'"])*+""")


class NestedProfile(ColumnProfile):
    """Judges each value inside as JSON's are judged, since DuckDB's own cast would round it."""

    def __init__(
        self, connection: Connection, name: str, declared: str, options: ReadOptions
    ) -> None:
        super().__init__(connection, name, declared, options)
        self._connection, self._as_texts = connection, text_leaves(connection.sqltype(declared))
        # Commas set off the items, so they are no decimal marks.
        options = options.model_copy(update={"decimal_separator": None})
        self._shape = Shape(Setting(connection, options, "line"), name, declared)

    @property
    def type(self) -> str:
        return self._shape.type

    @property
    def plain(self) -> bool:
        return False

    def add(self, cells: Sequence[str], lines: Sequence[int]) -> None:
        self.is_empty = self.is_empty and not any(cell.strip(SPACE) for cell in cells)
        values = self._parsed(cells)
        for cell, value, line in zip(cells, values, lines, strict=True):
            if value is None:
                if kind_of(cell) not in ("empty", "missing"):
                    self._give_up(f"line {line} has {shown(cell)}, which is not JSON of that type.")
                self._gaps.setdefault(cell, line)
        self._shape.add(values, lines)

    def settle(self, proven_marks: set[str], delimiter: str | None) -> None:
        self._shape.settle()

    def canonical(self, cells: Sequence[str]) -> Sequence[str]:
        spelled = self._shape.spelled(self._parsed(cells))
        return ["" if each is None else json.dumps(each, ensure_ascii=False) for each in spelled]

    def from_canonical(self, field: str) -> str:
        texts = json.dumps(text_leaves(self._connection.sqltype(self.type)))
        return super().from_canonical(f"from_json({field}, {string(texts)})")

    def notes(self) -> list[str]:
        inner = (
            note if name == self.name else f"in `{name}`, {note}"
            for name, said in self._shape.notes().items()
            for note in said
        )
        return [*inner, *super().notes()]

    def _parsed(self, cells: Sequence[str]) -> list[Any]:
        """JSON, or else lists as DuckDB and Python print them. None for any other cell."""
        values = {cell: _decoded(cell) for cell in set(cells)}
        if others := [
            cell
            for cell, value in values.items()
            if value is None and cell and _KNOWN_ESCAPES.fullmatch(cell)
        ]:
            values |= self._connection.execute(
                f"SELECT cell, try_cast(cell AS {self._as_texts})"
                " FROM unnest(?::VARCHAR[]) AS given(cell)",
                [others],
            ).fetchall()
        return [values[cell] for cell in cells]


def _decoded(cell: str) -> Any:
    scanner = Scanner(StringIO(cell))
    with suppress(MalformedJson, UnicodeEncodeError):
        if scanner.peek() in ("[", "{"):
            value = scanner.value()
            json.dumps(value, ensure_ascii=False).encode()  # an escape may be half a character
            return None if scanner.peek() else value
    return None
