"""A sheet as a grid of text, in which a row's line is its number in Excel."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from python_calamine import CalamineSheet

from core.datasets.readers.cells import Row
from core.datasets.readers.excel.values import as_text, masked
from core.datasets.readers.excel.xlsx_parts import Details
from core.datasets.readers.matching import check_width
from core.sql.sandbox import stop_if_cancelled

_BATCH_ROWS = 250


class Sheet:
    def __init__(self, cells: CalamineSheet, is_merged: bool) -> None:
        self._cells = cells
        self._left = (cells.start or (0, 0))[1]
        self.name = cells.name
        self.details = Details()
        # For the table's rows: how a column's numbers are spelled, where not in the plain way.
        self.spellings: dict[int, Callable[[float], str]] = {}
        self.first_line = 1
        self.filled_down: dict[int, int] = {}  # the last line that was, by column
        self._merges = defaultdict(list)
        for (top, left), (bottom, _) in cells.merged_cell_ranges if is_merged else ():
            if bottom > top and 0 <= left - self._left < cells.width:
                self._merges[top + 1].append((left - self._left, bottom + 1))

    def batches(self) -> Iterator[list[Row]]:
        rows = self.rows()
        while batch := list(islice(rows, _BATCH_ROWS)):
            yield [(line, self._texts(line, values)) for line, values in batch]

    def rows(self) -> Iterator[tuple[int, list[Any]]]:
        """The cells' own values. One that is merged over several rows counts for each."""
        check_width(self._cells.width)
        merged: dict[int, tuple[Any, int]] = {}
        rows: Iterator[Any] = self._cells.iter_rows(preserve_errors=True)
        for line, values in enumerate(rows, 1):
            stop_if_cancelled()
            for column in self.details.uncomputed.get(line, ()):
                if 0 <= column - self._left < len(values):
                    values[column - self._left] = ""
            for column, mask in self.details.masks.get(line, {}).items():
                at = column - self._left
                if 0 <= at < len(values) and type(values[at]) in (int, float):
                    values[at] = masked(values[at], mask)
            if merged and values.count("") < len(values):
                merged = {at: each for at, each in merged.items() if each[1] >= line}
                for at, (value, _) in merged.items():
                    if values[at] == "" != value:
                        values[at], self.filled_down[at] = value, line
            for at, bottom in self._merges.get(line, ()):
                merged[at] = values[at], bottom
            yield line, values

    def _texts(self, line: int, values: list[Any]) -> list[str]:
        texts = [each if type(each) is str else as_text(each) for each in values]
        for at, spell in self.spellings.items() if line >= self.first_line else ():
            if type(values[at]) in (int, float):
                texts[at] = spell(values[at])
        return texts
