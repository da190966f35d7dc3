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
from core.datasets.readers.footer import could_be_footer, total_label
from core.datasets.readers.options import ReadOptions
from core.datasets.readers.table import MAX_COLUMNS, Table
from core.datasets.readers.table_profile import TableProfile
from core.sql.columns import Column
from core.sql.quoting import string
from core.sql.sandbox import Connection

T = TypeVar("T")

# What DuckDB raises for a line or a value. Running out of time, memory or disk is not retried.
_SURPRISES = (duckdb.InvalidInputException, duckdb.ConversionException)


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
    original = _scan(path, width, delimiter, file.quote, table.has_header, MAX_ROW_CHARACTERS)

    def learn(batches: int | None) -> TableProfile:
        profile = TableProfile(connection, table, options, existing)
        profile.learn(islice(table.batches(), batches), delimiter)
        return profile

    def written(select: str, profile: TableProfile) -> tuple[T, list[str]]:
        return write(select, profile.columns), file.notes + table.notes + profile.notes

    def is_plain() -> bool:
        return file.encoding == "utf-8" and not file.dialect.is_spaced and table.is_whole_grid

    if not file.is_small and is_plain() and _is_surely_data(file.last_row(), width):
        sample = learn(batches=1)
        if is_plain() and sample.plain and (select := sample.guarded_select(original)):
            with suppress(*_SURPRISES):
                return written(select, sample)

    profile = learn(batches=None)
    if is_plain() and profile.plain:
        with suppress(*_SURPRISES):  # such as mixed line ends
            return written(profile.select(original), profile)

    copy = path.with_name(f"{uuid4().hex}.csv")
    try:
        profile.write_plain_copy(copy)
        longest = 4 * MAX_ROW_CHARACTERS + 400 * MAX_COLUMNS
        return written(profile.select(_scan(copy, width, ",", '"', False, longest)), profile)
    finally:
        copy.unlink(missing_ok=True)


def _is_surely_data(cells: list[str], width: int) -> bool:
    return not could_be_footer(cells, width) and total_label(cells) is None


def _scan(path: Path, width: int, delimiter: str, quote: str, header: bool, longest: int) -> str:
    fields = ", ".join(f"c{position}: 'VARCHAR'" for position in range(width))
    # DuckDB forgives extra fields that are NULL, so no unquoted text may count as NULL.
    return (
        f"read_csv({string(str(path))}, columns = {{{fields}}}, header = {header},"
        f" delim = {string(delimiter)}, quote = {string(quote)}, escape = {string(quote)},"
        f" nullstr = chr(10), allow_quoted_nulls = false, max_line_size = {longest},"
        " auto_detect = false, strict_mode = true, compression = 'none', hive_partitioning = false)"
    )
