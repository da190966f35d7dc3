"""Turning a batch's rows into Parquet, and what must be known of the rows already stored."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from duckdb.sqltypes import DuckDBPyType

from core.datasets.table import Table
from core.sql.columns import with_leaves
from core.sql.errors import MemoryLimitExceeded
from core.sql.quoting import identifier, string
from core.workspace import Workspace

_BUFFER_BYTES = 2**16


def write_rows(workspace: Workspace, lines: Path, layout: Table, longest_line: int) -> Table:
    """Every value comes as text, so that none passes through a double on its way."""
    fields = ", ".join(
        f"{string(column.name)}: {_as_text(column.type)}" for column in layout.columns
    )
    cells = ", ".join(
        f"CAST(#{at} AS {column.type}) AS {identifier(column.name)}"
        for at, column in enumerate(layout.columns, 1)
    )
    select = f"""SELECT {cells}
                 FROM read_json({string(str(lines))}, format = 'newline_delimited', records = true,
                                columns = {{{fields}}}, hive_partitioning = false,
                                maximum_object_size = {longest_line + _BUFFER_BYTES})"""
    # The heavy pool has more memory, but there a sender could wait behind runs that take an hour.
    with suppress(MemoryLimitExceeded), workspace.interactive.connection() as connection:
        return workspace.store.write(connection, select, layout)
    with workspace.heavy.connection() as connection:
        return workspace.store.write(connection, select, layout)


@lru_cache(maxsize=1024)
def _as_text(column_type: str) -> str:
    return string(with_leaves(DuckDBPyType(column_type), lambda _: "VARCHAR"))


def has_values(workspace: Workspace, table: Table, name: str) -> bool:
    """Whether any stored row has a value in the column."""
    if name not in (column.name for column in table.columns):
        return False
    digest, unknown = table.schema_digest, []
    for file in reversed(table.files):
        if name not in file.null_columns:
            if file.schema_digest == digest:
                return True
            unknown.append(file)  # it may be older than the column
    if not unknown:
        return False
    rows = workspace.store.scan(table.holding(unknown))
    with workspace.interactive.connection() as connection:
        found = connection.execute(
            f"SELECT 1 FROM ({rows}) WHERE {identifier(name)} IS NOT NULL LIMIT 1"
        )
        return bool(found.fetchall())
