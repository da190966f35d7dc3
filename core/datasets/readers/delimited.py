"""Reads a CSV file into typed columns.

Python finds the table and its types. DuckDB then reads the file itself if it is plain, or else a
tidied copy. A large file is first tried on the word of its first rows, with every value checked.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from core.datasets.readers.cells import MAX_ROW_CHARACTERS
from core.datasets.readers.copies import copy_beside
from core.datasets.readers.csv_file import CsvFile
from core.datasets.readers.errors import UnreadableFile, ValueDoesNotFit
from core.datasets.readers.footer import could_be_footer, total_label
from core.datasets.readers.options import ReadOptions
from core.datasets.readers.reading import SURPRISES, T, Writer
from core.datasets.readers.table import Table
from core.datasets.readers.table_profile import TableProfile, scan
from core.datasets.readers.text_file import TextFile
from core.sql.columns import Column
from core.sql.quoting import string
from core.sql.sandbox import Connection

_SAMPLED_BATCHES = 4
# DuckDB forgives a row's extra fields if they are NULL, which would hide shifted values.
_WITHOUT_NULLS = "nullstr = chr(10), allow_quoted_nulls = false"


def read_csv(
    connection: Connection,
    text: TextFile,
    options: ReadOptions,
    existing: Sequence[Column] | None,
    write: Writer[T],
) -> tuple[T, list[str]]:
    file = CsvFile(text, options)
    if not (file.is_small or file.dialect.is_spaced or options.last_line):
        # Later rows may settle an ambiguous date, and the slower way names a fault's line.
        with suppress(ValueDoesNotFit, UnreadableFile, *SURPRISES):
            if result := _read_as_sampled(connection, file, options, existing, write):
                return result

    table = Table(file.batches, options)
    profile = TableProfile(connection, table, options, existing)
    profile.learn(table.batches(), file.dialect.delimiter)
    notes = file.notes + table.notes + profile.notes()
    if file.suits_duckdb and table.is_whole_grid and profile.plain:
        with suppress(*SURPRISES):  # such as mixed line ends
            source = scan(file.path, len(table.header), _settings(file, table.has_header))
            return write(profile.select(source), profile.columns), notes
    with profile.plain_copy(file.path) as select:
        return write(select, profile.columns), notes


def _read_as_sampled(
    connection: Connection,
    file: CsvFile,
    options: ReadOptions,
    existing: Sequence[Column] | None,
    write: Writer[T],
) -> tuple[T, list[str]] | None:
    table = Table(file.batches, options)
    width = len(table.header)
    if width == 1:  # without NULLs DuckDB skips empty lines, and in a lone column those are rows
        return None
    sample = TableProfile(connection, table, options, existing)
    sample.learn(islice(table.batches(), _SAMPLED_BATCHES), file.dialect.delimiter)
    with copy_beside(file.path) as body:
        is_bare = file.suits_duckdb and table.is_whole_grid and _ends_in_data(file, width)
        settings = f"{_settings(file, is_bare and table.has_header)}, {_WITHOUT_NULLS}"
        select = sample.guarded_select(scan(file.path if is_bare else body, width, settings))
        if select and (is_bare or _copy_rows(file, table, body)):
            return write(select, sample.columns), file.notes + table.notes + sample.notes()
    return None


def _ends_in_data(file: CsvFile, width: int) -> bool:
    rows = file.last_rows(file.path, last_line=0)
    cells = rows[-1].cells if rows else []
    return not could_be_footer(cells, width) and total_label(cells) is None


def _copy_rows(file: CsvFile, table: Table, to: Path) -> bool:
    """Copies the table's own lines as UTF-8, and says whether DuckDB can be given them."""
    if file.has_break_in_row(table.first_line):
        return False
    last = file.last_rows(to, file.copy_lines(table.first_line, to))
    kept = len(table.without_footer([(row.line, row.cells) for row in last]))
    if 0 < kept < len(last):
        os.truncate(to, last[kept].offset)
    return kept > 1


def _settings(file: CsvFile, has_header: bool) -> str:
    quote = string(file.quote)
    return (
        f"header = {has_header}, delim = {string(file.dialect.delimiter)}, quote = {quote},"
        f" escape = {quote}, max_line_size = {MAX_ROW_CHARACTERS}"
    )
