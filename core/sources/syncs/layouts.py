"""What a sync needs of a table, and which changes to its columns it can follow."""

from collections.abc import Sequence

from core.datasets.merge import DuplicateKeys, examples, repeated_keys
from core.errors import InvalidArguments, Refusal, listed
from core.pipelines.rules import UpsertNeedsKey
from core.sources.connectors.connector import SourceTable
from core.sources.syncs.definition import SYNC_DAY, SyncDefinition, SyncedTable
from core.sql.columns import DuplicateColumn, find_column, fold, require_distinct
from core.sql.quoting import identifier
from core.sql.sandbox import Connection


class SourceSchemaChanged(Refusal):
    """A table's columns or key changed in a way that a sync cannot follow."""


def check_table(definition: SyncDefinition, table: SyncedTable, layout: SourceTable) -> None:
    names = [column.name for column in layout.columns]
    require_distinct(names, f"`{table.name}`")
    awaits_records = definition.connection and not names  # which tell a service's columns
    if definition.upserts(table) and not (layout.key or awaits_records):
        raise UpsertNeedsKey(
            f"`{table.name}` has no primary key to upsert by. A unique index does not count.",
            hint="Add one, or use `write_mode: append` if rows are only ever inserted."
            if definition.connection
            else "Give the table `keys`, or use `write_mode: overwrite`.",
        )
    if definition.partition_by_sync_time and SYNC_DAY in map(fold, names):
        raise DuplicateColumn(
            f"`{table.name}` has a column `{SYNC_DAY}`, which Sync time partitioning would add.",
            hint="Sync a view that renames it.",
        )
    if table.cursor and names:
        cursor = find_column(layout.stored_columns, table.cursor, f"in `{table.name}`")
        if cursor.type.endswith(("]", "BLOB", "BOOLEAN", "UUID")) or "STRUCT" in cursor.type:
            raise InvalidArguments(
                f"`{cursor.name}` holds {cursor.type}, which cannot be a cursor.",
                hint="Choose a time or a number that rises with each change.",
            )


def added_columns(before: SourceTable, after: SourceTable) -> list[str]:
    """Refuses any other change."""
    types = {column.name: column.source_type for column in after.columns}
    causes = [
        f"`{column.name}` is now {kind}, not {column.source_type}"
        if kind
        else f"`{column.name}` was dropped or renamed"
        for column in before.columns
        if (kind := types.pop(column.name, None)) != column.source_type
    ]
    if before.key and before.key != after.key:
        causes.append(f"its primary key is no longer {listed(before.key)}")
    if causes:
        raise SourceSchemaChanged(
            f"The table `{before.name}` changed: {'; '.join(causes)}.",
            hint="Stop the sync without keeping its state, and start it, to read it afresh.",
        )
    return list(types)


def require_keys(
    connection: Connection, table: SyncedTable, rows: str, keys: Sequence[str]
) -> None:
    """A database sees to this for its primary key, but any other key is only someone's word."""
    lacking = " OR ".join(f"{identifier(key)} IS NULL" for key in keys)
    faulty = f"{repeated_keys(rows, keys)} OR {lacking}"
    if shown := examples(connection, faulty):
        raise DuplicateKeys(f"In `{table.name}`, {listed(keys)} is missing or repeated: {shown}")
