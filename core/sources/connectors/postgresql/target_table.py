"""Finding or making the table that a delivery names, with a column for each of its own."""

from dataclasses import dataclass
from typing import NamedTuple

from core.errors import listed
from core.sources.connectors.connector import SourceColumn, SourceTable, TableNotFound
from core.sources.connectors.naming import parts_of
from core.sources.connectors.postgresql.discovery import Relation, locate
from core.sources.connectors.postgresql.driver import Driver, rows_of
from core.sources.connectors.postgresql.target_types import target_type
from core.sources.connectors.target import TargetDoesNotFit, rows_lost
from core.sql.columns import fold
from core.sql.quoting import identifier, identifiers

_MAX_NAME_BYTES = 63
_COLUMNS = """
    SELECT attname, format_type(atttypid, atttypmod),
        format_type(CASE typtype WHEN 'd' THEN typbasetype ELSE atttypid END, -1),
        attgenerated <> ''
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped
"""
_UNIQUE = """
    SELECT ARRAY(SELECT attname::text FROM pg_attribute
                 WHERE attrelid = indrelid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1]))
    FROM pg_index WHERE indrelid = %s AND indisunique AND indisvalid AND indimmediate
        AND indpred IS NULL AND indexprs IS NULL
"""


class TargetColumn(NamedTuple):
    name: str
    type: str
    unsized_type: str
    is_generated: bool


@dataclass(frozen=True)
class TargetTable:
    relation: Relation
    columns: list[TargetColumn]  # in the order of the delivery's


def fitted_table(connection: Driver, table: SourceTable, *, must_exist: bool) -> TargetTable:
    """Nothing that exists is dropped or given another type."""
    for name in (*parts_of(table.name), *(column.name for column in table.columns)):
        if len(name.encode()) > _MAX_NAME_BYTES:
            raise TargetDoesNotFit(f"`{name}` is longer than PostgreSQL's {_MAX_NAME_BYTES} bytes.")
    try:
        [relation] = locate(connection, [table.name])
    except TableNotFound:
        if must_exist:
            raise rows_lost(f"The target no longer has the table `{table.name}`") from None
        _create(connection, table)
        [relation] = locate(connection, [table.name])
    if relation.kind not in ("r", "p"):
        raise TargetDoesNotFit(f"`{table.name}` in the target is a view or a foreign table.")
    there = _columns(connection, relation)
    if missing := [each for each in table.columns if not _namesake(there, each.name)]:
        additions = ", ".join(f"ADD {_definition(each)}" for each in missing)
        rows_of(connection, f"ALTER TABLE {relation.sql} {additions}")
        there = _columns(connection, relation)
    columns = {each.name: _namesake(there, each.name)[0] for each in table.columns}
    key = [columns[name].name for name in table.key]
    if key and set(key) not in [set(n) for (n,) in rows_of(connection, _UNIQUE, [relation.oid])]:
        raise TargetDoesNotFit(
            f"`{table.name}` in the target has no primary key or unique index on {listed(key)}.",
            hint="Add one, or give another `target_table`.",
        )
    return TargetTable(relation, list(columns.values()))


def _create(connection: Driver, table: SourceTable) -> None:
    *schemas, _ = parts = [identifier(part) for part in parts_of(table.name)]
    for schema in schemas:  # IF NOT EXISTS needs the right to create one, even where it exists
        if rows_of(connection, "SELECT 1 WHERE to_regnamespace(%s) IS NULL", [schema]):
            rows_of(connection, f"CREATE SCHEMA {schema}")
    definitions = list(map(_definition, table.columns))
    definitions += [f"PRIMARY KEY ({identifiers(table.key)})"] if table.key else []
    rows_of(connection, f"CREATE TABLE {'.'.join(parts)} ({', '.join(definitions)})")


def _definition(column: SourceColumn) -> str:
    return f"{identifier(column.name)} {target_type(column)}"


def _columns(connection: Driver, relation: Relation) -> list[TargetColumn]:
    return [TargetColumn(*row) for row in rows_of(connection, _COLUMNS, [relation.oid])]


def _namesake(columns: list[TargetColumn], name: str) -> list[TargetColumn]:
    exact = [each for each in columns if each.name == name]
    return exact or [each for each in columns if fold(each.name) == fold(name)]
