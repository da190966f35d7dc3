"""Copying a table's rows to a spool file, with no Python between the socket and the file."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from core.sources.connectors.connector import (
    Extract,
    Since,
    SourceRefused,
    SourceTable,
    SourceUnavailable,
)
from core.sources.connectors.postgresql.config import PostgreSqlConfig
from core.sources.connectors.postgresql.discovery import Relation, discover, locate
from core.sources.connectors.postgresql.driver import Driver, connected, rows_of, translated
from core.sources.connectors.postgresql.values import TEXT, from_text
from core.sources.connectors.spool import cursor_column, extract_of, new_spool, padding
from core.sql.quoting import identifier, identifiers, string

SPLIT_PAGES = 4096
# `ctid` is a column too, and a grant on single columns leaves it out.
_PAGES = """SELECT CASE WHEN has_table_privilege(oid, 'SELECT')
                THEN pg_relation_size(oid) / current_setting('block_size')::int ELSE 0 END
            FROM pg_class WHERE oid = %s"""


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
    with ExitStack() as stack:
        parts = [(connection, f"{rows} WHERE {_at_or_past(table, since)}" if since else rows)]
        middle = None if since else _middle(connection, relation)
        if middle and (second := stack.enter_context(_beside(connection, config, relation))):
            parts = [
                (connection, f"{rows} WHERE ctid < {middle}"),
                (second, f"{rows} WHERE ctid >= {middle}"),
            ]
        with ThreadPoolExecutor(len(parts)) as threads:
            first, *more = threads.map(lambda part: _copy(part[0], part[1], folder, table), parts)
    return extract_of(table, first, from_text, *more)


def _copy(connection: Driver, rows: str, folder: Path, table: SourceTable) -> Path:
    path, file = new_spool(folder, table)
    with file, connection.cursor() as cursor:
        cursor.copy_expert(f"COPY ({rows}) TO STDOUT", file)
    return path


def _middle(connection: Driver, relation: Relation) -> str | None:
    """Of a large table, since one PostgreSQL process prints rows slower than they can be stored."""
    [(pages,)] = rows_of(connection, _PAGES, [relation.oid])
    can_scan_ranges = relation.kind == "r" and connection.server_version >= 140000
    return f"'({pages // 2},0)'" if can_scan_ranges and pages >= SPLIT_PAGES else None


@contextmanager
def _beside(
    first: Driver, config: PostgreSqlConfig, relation: Relation
) -> Iterator["Driver | None"]:
    """A second connection that sees the same rows, if one can be had at once.

    It must not wait for its lock: behind an ALTER that waits for the first, it would for good.
    """
    locking = f"SELECT FROM {relation.sql} LIMIT 0"
    [(snapshot,)] = rows_of(first, f"{locking}; SELECT pg_export_snapshot()")
    with ExitStack() as stack:
        ready = None
        with suppress(SourceRefused, SourceUnavailable), translated(config):
            second = stack.enter_context(connected(config))
            rows_of(
                second,
                f"""BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
                    SET TRANSACTION SNAPSHOT {string(snapshot)};
                    SET LOCAL lock_timeout = 100; {locking}""",
            )
            ready = second
        yield ready


def _at_or_past(table: SourceTable, since: Since) -> str:
    """COPY takes no parameters. The session's strings conform, so doubling quotes is enough."""
    column = cursor_column(table, since)
    compared = identifier(column.name)
    if column.type == TEXT:  # in DuckDB's order, which chose the value
        compared += '::text COLLATE "C"'
    elif column.source_type == "money":
        compared += "::numeric"
    return f"{compared} >= {string(since.value)} OR {identifier(column.name)} IS NULL"
