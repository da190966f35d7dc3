"""Reads a CSV file into typed columns.

Python finds the table and its types. DuckDB then reads the file itself if it is plain, or else a
tidied copy. A large file is first tried on the word of its first rows, with every value checked.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

import duckdb

from core.datasets.readers.csv_file import MAX_ROW_CHARACTERS, CsvFile
from core.datasets.readers.errors import ValueDoesNotFit
from core.datasets.readers.footer import could_be_footer, total_label
from core.datasets.readers.options import ReadOptions
from core.datasets.readers.table import MAX_COLUMNS, Table
from core.datasets.readers.table_profile import TableProfile
from core.sql.columns import Column
from core.sql.quoting import string
from core.sql.sandbox import Connection

T = TypeVar("T")

# What DuckDB raises for a line or a value. Running out of time, memory or disk is not retried.
_SURPRISES = (
    duckdb.InvalidInputException,
    duckdb.ConversionException,
    duckdb.NotImplementedException,
)
_SAMPLED_BATCHES = 4
# DuckDB forgives a row's extra fields if they are NULL, which would hide shifted values.
_WITHOUT_NULLS = "nullstr = chr(10), allow_quoted_nulls = false"
# One thread, because threads must guess where a row starts among quoted line breaks.
_AS_COPIED = (
    """header = true, delim = ',', quote = '"', escape = '"',"""
    f" parallel = false, max_line_size = {4 * MAX_ROW_CHARACTERS + 400 * MAX_COLUMNS}"
)


def read_csv(
    connection: Connection,
    path: Path,
    options: ReadOptions,
    existing: Sequence[Column] | None,
    write: Callable[[str, list[Column]], T],
) -> tuple[T, list[str]]:
    """Pass the file's table to `write` as a SELECT. Returns its result, and notes for the user.

    `write` may be called again after it raises a `duckdb.Error`.
    """
    file = CsvFile(path, options)
    table = Table(file.batches, options)
    width = len(table.header)
    delimiter = file.dialect.delimiter
    quote = string(file.quote)
    as_given = (
        f"header = {table.has_header}, delim = {string(delimiter)}, quote = {quote},"
        f" escape = {quote}, max_line_size = {MAX_ROW_CHARACTERS}"
    )

    def learn(batches: int | None) -> TableProfile:
        profile = TableProfile(connection, table, options, existing)
        profile.learn(islice(table.batches(), batches), delimiter)
        return profile

    def written(select: str, profile: TableProfile) -> tuple[T, list[str]]:
        return write(select, profile.columns), file.notes + table.notes + profile.notes

    def is_plain() -> bool:
        return file.suits_duckdb and table.is_whole_grid

    # Without NULLs DuckDB skips empty lines, and in a lone column those are rows.
    if not file.is_small and width > 1 and is_plain() and _ends_in_data(file, width):
        with suppress(ValueDoesNotFit, *_SURPRISES):  # later rows may settle an ambiguous date
            sample = learn(_SAMPLED_BATCHES)
            select = sample.guarded_select(_scan(path, width, f"{as_given}, {_WITHOUT_NULLS}"))
            if select and is_plain() and sample.plain:
                return written(select, sample)

    profile = learn(batches=None)
    if is_plain() and profile.plain:
        with suppress(*_SURPRISES):  # such as mixed line ends
            return written(profile.select(_scan(path, width, as_given)), profile)

    copy = path.with_name(f"{uuid4().hex}.csv")
    try:
        profile.write_plain_copy(copy)
        return written(profile.select(_scan(copy, width, _AS_COPIED)), profile)
    finally:
        copy.unlink(missing_ok=True)


def _ends_in_data(file: CsvFile, width: int) -> bool:
    cells = file.last_row()
    return not could_be_footer(cells, width) and total_label(cells) is None


def _scan(path: Path, width: int, settings: str) -> str:
    fields = ", ".join(f"c{position}: 'VARCHAR'" for position in range(width))
    return (
        f"read_csv({string(str(path))}, columns = {{{fields}}}, {settings},"
        " auto_detect = false, strict_mode = true, compression = 'none', hive_partitioning = false)"
    )
