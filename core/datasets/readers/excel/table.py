"""Reads a workbook's sheet as its CSV twin would be read, helped by the types of its cells."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from core.datasets.readers.dates import FRACTION_DIGITS
from core.datasets.readers.excel.sheet import Sheet
from core.datasets.readers.excel.values import SERIALS, as_text, serial_text
from core.datasets.readers.excel.workbook import open_sheet
from core.datasets.readers.number_spellings import parse_number
from core.datasets.readers.numbers import is_number_type
from core.datasets.readers.options import ReadOptions
from core.datasets.readers.reading import SPACE, T, Writer
from core.datasets.readers.table import Table
from core.datasets.readers.table_profile import TableProfile
from core.errors import counted
from core.sql.columns import Column
from core.sql.sandbox import Connection


@dataclass
class _Cells:
    """The kinds of cell in one column."""

    has_dates: bool = False
    has_numbers: bool = False
    are_serials: bool = True  # every number could be a day's
    has_decimal_commas: bool = False  # in text cells
    has_numbers_as_text: bool = False

    def add(self, values: Sequence[Any]) -> None:
        self.has_dates |= not {date, datetime}.isdisjoint(map(type, values))
        if numbers := [each for each in values if type(each) in (int, float)]:
            self.has_numbers = True
            self.are_serials &= SERIALS[0] <= min(numbers) and max(numbers) < SERIALS[1]
        for text in {each.strip(SPACE) for each in values if type(each) is str}:
            if parse_number(text, "."):
                self.has_numbers_as_text = True
            elif "," in text and parse_number(text, ","):
                self.has_decimal_commas = self.has_numbers_as_text = True


def read_workbook(
    connection: Connection,
    path: Path,
    options: ReadOptions,
    existing: Sequence[Column] | None,
    write: Writer[T],
    unpacked_mb: int,
) -> tuple[T, list[str]]:
    sheet, notes = open_sheet(path, options, existing, unpacked_mb)
    table = Table(sheet.batches, options)
    sheet.first_line = table.first_line
    last_line = max((batch[-1][0] for batch in table.batches() if batch), default=0)
    kinds = _kinds(sheet, range(table.first_line, last_line + 1))
    # A number cell has no marks to doubt, so its column takes the one that it is spelled with.
    marks = {
        at: options.decimal_separator or ("," if cells.has_decimal_commas else ".")
        for at, cells in kinds.items()
        if cells.has_numbers
    }
    profile = TableProfile(connection, table, options, existing, marks)
    said = defaultdict(list)
    for at, mark in marks.items():
        declared = profile.matching.declared[at]
        wants_dates = declared in FRACTION_DIGITS if declared else kinds[at].has_dates
        if wants_dates and kinds[at].are_serials and sheet.details.epoch:
            sheet.spellings[at] = partial(serial_text, epoch=sheet.details.epoch)
            said[at].append("numbers were read as Excel's serial numbers of days.")
        elif mark == "," and declared != "VARCHAR":
            sheet.spellings[at] = lambda number: as_text(number).replace(".", ",")
    profile.learn(table.batches(), None)

    for at, column in profile.outputs().items():
        if sheet.filled_down.get(at, 0) >= table.first_line:
            said[at].append("a cell merged over several rows was repeated in each.")
        if kinds[at].has_numbers_as_text and is_number_type(column.type) and not existing:
            said[at].append(
                "text cells were read as numbers. Set `text_columns` to keep them as text."
            )
    notes += table.notes + profile.notes(said) + _uncomputed_notes(sheet)
    with profile.plain_copy(path) as select:
        return write(select, profile.columns), notes


def _kinds(sheet: Sheet, lines: range) -> dict[int, _Cells]:
    kinds: dict[int, _Cells] = defaultdict(_Cells)
    rows = (values for line, values in sheet.rows() if line in lines)
    while batch := list(islice(rows, 1000)):
        for at, values in enumerate(zip(*batch, strict=True)):
            kinds[at].add(values)
    return kinds


def _uncomputed_notes(sheet: Sheet) -> list[str]:
    if not (cells := sheet.details.uncomputed):
        return []
    return [
        f"The file holds no result for {counted(sum(map(len, cells.values())), 'formula')},"
        f" the first on line {min(cells)}. Such cells became NULL."
        " Open the file in Excel and save it, to have them computed."
    ]
