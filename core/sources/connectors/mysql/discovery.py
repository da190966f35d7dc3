"""The tables of a connection's MySQL database, with their columns and keys."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from core.sources.connectors.connector import SourceColumn, SourceTable
from core.sources.connectors.decimals import MAX_DIGITS, decimal_for
from core.sources.connectors.mysql.config import MySqlConfig
from core.sources.connectors.mysql.driver import Driver, literal, quoted, rows_of
from core.sources.connectors.mysql.values import INTEGER_TYPES, PLAIN_TYPES, TEXT, base_of
from core.sources.connectors.naming import Place, find_table, is_named

_RELATIONS = """
    SELECT table_schema, table_name, table_type, engine, table_rows FROM information_schema.tables
    WHERE table_schema = DATABASE() AND table_type <> 'SEQUENCE' ORDER BY table_name
"""
_COLUMNS = """
    SELECT table_name, column_name, CONVERT(column_type USING utf8mb4)
    FROM information_schema.columns WHERE table_schema = DATABASE() {among}
    ORDER BY ordinal_position
"""
# Not `column_key`, which also marks a unique index as primary where there is no primary key.
_KEYS = """
    SELECT table_name, column_name FROM information_schema.statistics
    WHERE table_schema = DATABASE() AND index_name = 'PRIMARY' {among} ORDER BY seq_in_index
"""


@dataclass(frozen=True)
class Relation(Place):
    kind: str  # `BASE TABLE`, `VIEW` or `SYSTEM VERSIONED`
    engine: str | None
    estimated_rows: int | None

    @property
    def sql(self) -> str:
        return f"{quoted(self.schema)}.{quoted(self.table)}"


def locate(connection: Driver, names: Sequence[str] | None) -> list[Relation]:
    found = rows_of(connection, _RELATIONS)
    relations = [Relation(schema, table, True, *facts) for schema, table, *facts in found]
    return relations if names is None else [find_table(relations, name) for name in names]


def discover(
    connection: Driver,
    config: MySqlConfig,
    names: Sequence[str] | None = None,
    *,
    measure: bool = True,
) -> list[SourceTable]:
    """Only named tables have their values looked at, since that reads all of their rows."""
    relations = locate(connection, names)
    among = f"AND table_name IN ({', '.join(literal(each.table) for each in relations)})"
    among = among if names else ""
    declared: dict[str, dict[str, str]] = defaultdict(dict)
    keys = defaultdict(list)
    for table, column, source_type in rows_of(connection, _COLUMNS.format(among=among)):
        declared[table][column] = source_type
    for table, column in rows_of(connection, _KEYS.format(among=among)):
        keys[table].append(column)
    tables = []
    for at, relation in enumerate(relations):
        own = declared[relation.table]
        typed = {key: own[key] for key in own if not is_named(config.text_columns, relation, key)}
        types = _types(connection if names and measure else None, relation, typed)
        tables.append(
            SourceTable(
                name=names[at] if names else relation.name,
                columns=[
                    SourceColumn(name=name, type=types.get(name, TEXT), source_type=source_type)
                    for name, source_type in own.items()
                ],
                key=[name for name in keys[relation.table] if name in own],
                estimated_rows=relation.estimated_rows,
            )
        )
    return tables


def _types(
    connection: "Driver | None", relation: Relation, declared: dict[str, str]
) -> dict[str, str]:
    measures = {name: sql for name in declared if (sql := _measure(quoted(name), declared[name]))}
    measured = {}
    if connection and measures:
        [row] = rows_of(connection, f"SELECT {', '.join(measures.values())} FROM {relation.sql}")
        measured = dict(zip(measures, row, strict=True))
    return {name: _type(declared[name], measured.get(name)) for name in declared}


def _measure(column: str, source_type: str) -> str | None:
    """A TIME may be a duration, and a DECIMAL may have more digits than DuckDB's."""
    if base_of(source_type) == "time":
        return f"max({column} NOT BETWEEN TIME '00:00:00' AND TIME '24:00:00')"
    if base_of(source_type) == "decimal" and _digits(source_type)[0] > MAX_DIGITS:
        whole = f"length(trim(LEADING '0' FROM substring_index(abs({column}), '.', 1)))"
        scale = f"length(trim(TRAILING '0' FROM substring_index({column}, '.', -1)))"
        return f"concat(max({whole}), ' ', {f'max({scale})' if _digits(source_type)[1] else 0})"
    return None


def _type(source_type: str, measured: str | int | None) -> str:
    base = base_of(source_type)
    if base in INTEGER_TYPES:
        return "U" * ("unsigned" in source_type) + INTEGER_TYPES[base]
    if base == "time":
        return TEXT if measured else "TIME"
    if base != "decimal":
        return PLAIN_TYPES.get(base, TEXT)
    precision, scale = _digits(source_type)
    if precision <= MAX_DIGITS:
        return f"DECIMAL({precision},{scale})"
    whole, used_scale = map(int, str(measured or "0 0").split())
    return decimal_for(whole, used_scale, scale if scale <= 20 else None)


def _digits(source_type: str) -> tuple[int, int]:
    precision, scale = re.findall(r"\d+", source_type)[:2]
    return int(precision), int(scale)
