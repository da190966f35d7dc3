"""Rows on their way into DuckDB, in PostgreSQL's text format: a line each, with tabs between.

Unlike CSV it has no line break inside a row, so threads can split a file anywhere.
"""

import re
from array import array
from collections.abc import Callable, Iterable
from decimal import Decimal
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from core.sources.connectors.connector import Extract, Since, SourceColumn, SourceTable
from core.sql.columns import UnsupportedType, find_column, is_exact_number, require_distinct
from core.sql.quoting import identifier, string

Conversion = Callable[[SourceColumn, str], str]

_STRIDE = 1 << 20
_ESCAPES = {"b": 8, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13, "0": 0}
_NEEDS_ESCAPE = re.compile(r"[\\\t\n\r\x00]")
_ESCAPED = str.maketrans({"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r", "\0": r"\0"})


def new_spool(folder: Path, table: SourceTable) -> tuple[Path, BinaryIO]:
    """Its first line is a header, or a first value could be taken for a byte order mark."""
    if not table.columns:
        raise UnsupportedType(f"The table `{table.name}` has no column that this user can read.")
    require_distinct((column.name for column in table.columns), f"The table `{table.name}`")
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{uuid4().hex}.tsv"
    file = path.open("wb", buffering=_STRIDE)
    file.write(line_of(["c"] * _width(table)).encode())
    return path, file


def line_of(values: Iterable[str | None]) -> str:
    cells = (
        r"\N" if each is None else each.translate(_ESCAPED) if _NEEDS_ESCAPE.search(each) else each
        for each in values
    )
    return "\t".join(cells) + "\n"


def extract_of(table: SourceTable, spool: Path, convert: Conversion, *more: Path) -> Extract:
    """`convert` gives the SQL that turns a column's text into its type."""
    numbered = list(enumerate(table.columns))
    texts = ", ".join(f"{_unescaped(f'c{at}', column)} AS t{at}" for at, column in numbered)
    typed = ", ".join(
        f"{convert(column, f't{at}')} AS {identifier(column.name)}" for at, column in numbered
    )
    fields = ", ".join(f"c{at}: 'VARCHAR'" for at in range(_width(table)))
    spools = (spool, *more)
    longest, paths = (
        max(map(_longest_line, spools)),
        ", ".join(string(str(each)) for each in spools),
    )
    rows = f"""read_csv([{paths}], columns = {{{fields}}}, auto_detect = false,
        header = true, delim = '\t', new_line = '\\n', quote = '', escape = '', nullstr = '\\N',
        compression = 'none', hive_partitioning = false,
        max_line_size = {longest}, buffer_size = {max(2 * longest, 8 * _STRIDE)})"""
    return Extract(table, f"SELECT {typed} FROM (SELECT {texts} FROM {rows})")


def or_refuse(column: SourceColumn, text: str, value: str) -> str:
    """SQL for the value, which fails where there is text and no value came of it."""
    message = (
        f"Column `{column.name}` has a value that {column.type} cannot hold exactly. To read the "
        "column as text, add it to the connection's `text_columns`."
    )
    refusal = f"CASE WHEN {text} IS NOT NULL THEN error({string(message)}) END"
    return f"coalesce({value}, {refusal})"


def cursor_column(table: SourceTable, since: Since) -> SourceColumn:
    name = find_column(table.stored_columns, since.column, f"in `{table.name}` for a cursor").name
    return next(column for column in table.columns if column.name == name)


def cursor_number(column: SourceColumn, since: Since) -> str | None:
    """The cursor's value as a SQL literal, if its column holds numbers."""
    if column.type in ("FLOAT", "DOUBLE"):
        value = float(since.value)
        return f"{array('f', [value])[0] if column.type == 'FLOAT' else value:.17e}"
    return f"{Decimal(since.value):f}" if is_exact_number(column.type) else None


def narrowed(extract: Extract, since: Since | None) -> Extract:
    """For a source that cannot itself leave out the rows before a cursor."""
    if not since:
        return extract
    column = cursor_column(extract.table, since)
    name, value = identifier(column.name), f"CAST({string(since.value)} AS {column.type})"
    rows = f"SELECT * FROM ({extract.select}) WHERE {name} IS NULL OR {name} >= {value}"
    return Extract(extract.table, rows)


def padding(table: SourceTable) -> str:
    """For the source's select list. DuckDB passes over an empty line, so no row has one field."""
    return ", NULL" * (_width(table) - len(table.columns))


def _width(table: SourceTable) -> int:
    return max(len(table.columns), 2)


def _unescaped(field: str, column: SourceColumn) -> str:
    if not column.type.endswith(("VARCHAR", "BLOB", "[]")):
        return field
    part = "part"
    for letter, code in _ESCAPES.items():
        part = f"replace({part}, '\\{letter}', chr({code}))"
    parts = f"list_transform(string_split({field}, '\\\\'), lambda part: {part})"
    return f"CASE WHEN contains({field}, '\\') THEN array_to_string({parts}, '\\') ELSE {field} END"


def _longest_line(spool: Path) -> int:
    """An upper bound, from the rest of the line at each stride."""
    rest = 0
    with spool.open("rb") as file:
        while line := file.readline():
            rest = max(rest, len(line))
            file.seek(_STRIDE, 1)
    return rest + 2 * _STRIDE
