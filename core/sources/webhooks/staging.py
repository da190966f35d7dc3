"""Turning a batch's rows into Parquet, and what must be known of the rows already stored."""

import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from duckdb.sqltypes import DuckDBPyType

from core.datasets.table import Table
from core.sources.webhooks.small_batches import write_small_batch
from core.sql.columns import Column, with_leaves
from core.sql.errors import MemoryLimitExceeded
from core.sql.quoting import identifier, string
from core.workspace import Workspace

_BUFFER_BYTES = 2**16
SMALL_BATCH_BYTES = 50_000


class Lines:
    """A batch's rows as JSON Lines. They stay in memory for as long as they are few."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.held = bytearray()
        self.is_small = True
        self.longest_request = 0

    def add(self, request: bytes) -> None:
        self.held += request
        self.longest_request = max(self.longest_request, len(request))
        if len(self.held) > SMALL_BATCH_BYTES:
            self.move_to_file()

    def move_to_file(self) -> None:
        with self.path.open("ab") as file:
            file.write(self.held)
        self.held, self.is_small = bytearray(), False


def write_rows(workspace: Workspace, lines: Lines, layout: Table) -> Table:
    """Every value comes as text, so that none passes through a double on its way."""
    store, (cells, as_text) = workspace.store, _casts(layout.columns)
    # The heavy pool has more memory, but there a sender could wait behind runs that take an hour.
    if lines.is_small:
        rows = b"[%b]" % b",".join(lines.held.splitlines())
        parsed = f"from_json($1::VARCHAR, {string(json.dumps([as_text]))})"
        select = f"SELECT {cells} FROM (SELECT unnest(event) FROM (SELECT unnest({parsed}) event))"
        with suppress(MemoryLimitExceeded), workspace.interactive.connection(lasting=True) as kept:
            return write_small_batch(kept, store, select, rows.decode(), layout)
    lines.move_to_file()
    fields = ", ".join(f"{string(name)}: {string(kind)}" for name, kind in as_text.items())
    select = f"""SELECT {cells}
                 FROM read_json({string(str(lines.path))}, format = 'newline_delimited',
                                records = true, columns = {{{fields}}}, hive_partitioning = false,
                                maximum_object_size = {lines.longest_request + _BUFFER_BYTES})"""
    with suppress(MemoryLimitExceeded), workspace.interactive.connection() as connection:
        return store.write(connection, select, layout)
    with workspace.heavy.connection() as connection:
        return store.write(connection, select, layout)


@lru_cache(maxsize=64)
def _casts(columns: tuple[Column, ...]) -> tuple[str, dict[str, str]]:
    """The SQL for the typed columns, and by name the type of the text that each is cast from."""
    cells = (
        f"CAST(#{at} AS {column.type}) AS {identifier(column.name)}"
        for at, column in enumerate(columns, 1)
    )
    return ", ".join(cells), {
        column.name: with_leaves(DuckDBPyType(column.type), lambda _: "VARCHAR")
        for column in columns
    }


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
