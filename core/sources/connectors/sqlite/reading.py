"""Copying a SQLite table's rows to a spool file."""

from collections.abc import Sequence
from pathlib import Path
from sqlite3 import Connection

from core.sources.connectors.connector import Extract, Since, SourceColumn, SourceTable
from core.sources.connectors.spool import (
    cursor_column,
    extract_of,
    line_of,
    narrowed,
    new_spool,
    padding,
)
from core.sources.connectors.sqlite.discovery import discover, locate
from core.sql.quoting import identifier, identifiers, string


def read_table(
    connection: Connection, as_text: Sequence[str], name: str, folder: Path, since: Since | None
) -> Extract:
    [place] = locate(connection, [name])
    [table] = discover(connection, as_text, [name], measure=True)
    names = identifiers(column.name for column in table.columns)
    rows = f"SELECT {names}{padding(table)} FROM {identifier(place.table)}"
    if since:
        rows += f" WHERE {_roughly_at_or_past(table, since)}"
    path, file = new_spool(folder, table)
    with file:
        file.writelines(line_of(map(_printed, row)).encode() for row in connection.execute(rows))
    return narrowed(extract_of(table, path, _from_text), since)


def _printed(value: str | bytes | float | None) -> str | None:
    """By Python, since SQLite prints only 15 digits of a double."""
    if value is None or isinstance(value, str):
        return value
    return value.hex() if isinstance(value, bytes) else repr(value)


def _from_text(column: SourceColumn, text: str) -> str:
    return f"unhex({text})" if column.type == "BLOB" else f"CAST({text} AS {column.type})"


def _roughly_at_or_past(table: SourceTable, since: Since) -> str:
    """It spares the spool most rows. DuckDB has the last word."""
    column = cursor_column(table, since)
    name = identifier(column.name)
    if column.type == "BIGINT" and since.value.removeprefix("-").isdecimal():
        return f"{name} IS NULL OR {name} >= {int(since.value)}"
    if column.type in ("DATE", "TIMESTAMP"):
        return f"{name} IS NULL OR {name} >= {string(since.value[:10])}"
    return "true"
