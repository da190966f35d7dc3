"""Copying a table's rows to a spool file, with no Python between the socket and the file."""

from pathlib import Path

from core.sources.connectors.connector import Extract, Since, SourceTable
from core.sources.connectors.postgresql.config import PostgreSqlConfig
from core.sources.connectors.postgresql.discovery import discover, locate
from core.sources.connectors.postgresql.driver import Driver
from core.sources.connectors.postgresql.values import TEXT, from_text
from core.sources.connectors.spool import cursor_column, extract_of, new_spool, padding
from core.sql.quoting import identifier, identifiers, string


def read_table(
    connection: Driver,
    config: PostgreSqlConfig,
    name: str,
    folder: Path,
    since: Since | None = None,
) -> Extract:
    """Call it inside a repeatable-read transaction, so that the types fit the rows."""
    [relation], [table] = locate(connection, [name]), discover(connection, config, [name])
    names = identifiers(column.name for column in table.columns)
    rows = f"SELECT {names}{padding(table)} FROM {relation.sql}"
    if since:
        rows += f" WHERE {_at_or_past(table, since)}"
    path, file = new_spool(folder, table)
    with file, connection.cursor() as cursor:
        cursor.copy_expert(f"COPY ({rows}) TO STDOUT", file)
    return extract_of(table, path, from_text)


def _at_or_past(table: SourceTable, since: Since) -> str:
    """COPY takes no parameters. The session's strings conform, so doubling quotes is enough."""
    column = cursor_column(table, since)
    compared = identifier(column.name)
    if column.type == TEXT:  # in DuckDB's order, which chose the value
        compared += '::text COLLATE "C"'
    elif column.source_type == "money":
        compared += "::numeric"
    return f"{compared} >= {string(since.value)} OR {identifier(column.name)} IS NULL"
