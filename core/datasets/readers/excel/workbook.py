"""A workbook, and which of its sheets is meant."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile, is_zipfile

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from core.datasets.readers.cells import filled
from core.datasets.readers.errors import AmbiguousTable, EmptyFile, UnreadableFile, shown
from core.datasets.readers.excel.sheet import Sheet
from core.datasets.readers.excel.xlsx_parts import WORKBOOK, details_of
from core.datasets.readers.matching import fits
from core.datasets.readers.names import name_key, some
from core.datasets.readers.options import ReadOptions
from core.datasets.readers.packing import check_unpacked_size
from core.datasets.readers.table import Table
from core.errors import InvalidArguments, LimitExceeded
from core.sql.columns import Column

MAX_UNPACKED_MB = 2000  # a sheet is held in memory


class _Glance(NamedTuple):
    headers: list[list[str]]  # from one line, and from two
    is_table: bool


def open_sheet(
    path: Path, options: ReadOptions, existing: Sequence[Column] | None, unpacked_mb: int
) -> tuple[Sheet, list[str]]:
    with _refusing_damage():
        parts = []
        if is_zipfile(path):
            with ZipFile(path) as archive:
                parts = archive.namelist()
                size = sum(part.file_size for part in archive.infolist())
                check_unpacked_size(size, min(unpacked_mb, MAX_UNPACKED_MB))
        with CalamineWorkbook.from_path(path) as book:
            name, notes = (
                (_named(book, options.sheet), [])
                if options.sheet
                else _likely(book, options, existing)
            )
            sheet = _load(book, name)
        if WORKBOOK in parts:
            with ZipFile(path) as archive:
                sheet.details = details_of(archive, name)
    return sheet, notes


def _named(book: CalamineWorkbook, wanted: str) -> str:
    names = book.sheet_names
    known = {str(number): name for number, name in enumerate(names, 1)}
    known |= {name_key(name): name for name in names}
    if wanted in names:
        return wanted
    if name_key(wanted) not in known:
        raise InvalidArguments(
            f"sheet: the workbook has no sheet {shown(wanted)}.", hint=f"It has {some(names)}."
        )
    return known[name_key(wanted)]


def _likely(
    book: CalamineWorkbook, options: ReadOptions, existing: Sequence[Column] | None
) -> tuple[str, list[str]]:
    """The sheet with the dataset's columns, or else the first visible one that holds a table."""
    sheets = {
        each.name: each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet
    }
    if len(sheets) == 1:
        return next(iter(sheets)), []
    glances = {name: found for name in sheets if (found := _glance(book, name, options))}
    if not glances:
        raise EmptyFile
    visible = [name for name in glances if sheets[name].visible == SheetVisibleEnum.Visible]
    choices = visible or list(glances)
    fitting = [
        name
        for name in choices
        if existing and any(fits(header, options, existing) for header in glances[name].headers)
    ]
    chosen = (fitting or [name for name in choices if glances[name].is_table] or choices)[0]
    alike = fitting or [name for name in choices if glances[name] == glances[chosen]]
    if len(alike) > 1:
        raise AmbiguousTable(
            f"The sheets {some(alike)} have the same columns.",
            hint=f"Set `sheet` to {some(choices, 'or')}.",
        )
    if others := [name for name in glances if name != chosen]:
        return chosen, [
            f"Read the sheet {shown(chosen)}. Set `sheet` to read {some(others, 'or')}."
        ]
    return chosen, []


def _glance(book: CalamineWorkbook, name: str, options: ReadOptions) -> _Glance | None:
    try:
        with _refusing_damage():
            top = list(islice(_load(book, name).batches(), 1))
        table = Table(lambda: iter(top), options)
    except EmptyFile:
        return None
    except (InvalidArguments, LimitExceeded):
        return _Glance([[name]], is_table=False)
    has_rows = any(len(filled(cells)) > 1 for line, cells in top[0] if line >= table.first_line)
    headers = [filled(each) for each in (table.header, table.stacked_header) if each]
    return _Glance(headers, has_rows and len(headers[-1]) > 1)


def _load(book: CalamineWorkbook, name: str) -> Sheet:
    with suppress(MergedCellsNotSupported):
        return Sheet(book.get_sheet_by_name(name, load_merged_cells=True), is_merged=True)
    return Sheet(book.get_sheet_by_name(name, load_merged_cells=False), is_merged=False)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except PasswordError as error:
        raise UnreadableFile("The workbook has a password.", hint="Save it without one.") from error
    except (
        CalamineError,
        BadZipFile,
        ParseError,
        zlib.error,
        EOFError,
        LookupError,
        NotImplementedError,
    ) as error:
        if "limit exceeded" in str(error):
            raise LimitExceeded(
                "The sheet spans more than 100,000,000 cells.",
                hint="Delete any stray cells far below or to the right of the table.",
            ) from error
        raise UnreadableFile(
            "The file is a damaged Excel workbook, or an archive that is no workbook.",
            hint="Save it again from Excel, or unpack it.",
        ) from error
