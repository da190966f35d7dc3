"""A PostgreSQL database's tables, with their columns and keys."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from core.sources.connectors.connector import SourceColumn, SourceTable
from core.sources.connectors.decimals import MAX_DIGITS, decimal_for
from core.sources.connectors.naming import Place, find_table, is_named
from core.sources.connectors.postgresql.config import PostgreSqlConfig
from core.sources.connectors.postgresql.driver import Driver, rows_of
from core.sources.connectors.postgresql.values import PLAIN_TYPES, TEXT
from core.sql.quoting import identifier

_RELATIONS = """
    SELECT n.nspname, c.relname, pg_table_is_visible(c.oid), c.oid, c.relkind,
           NOT c.relispartition AND has_schema_privilege(n.oid, 'USAGE')
               AND has_any_column_privilege(c.oid, 'SELECT'),
           CASE WHEN c.reltuples >= 0 AND c.relkind <> 'v' THEN c.reltuples::bigint END
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
      AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
    ORDER BY 3 DESC, 1, 2
"""
# Each column's type is followed through domains, and through one array, to what it is made of.
_COLUMNS = """
    WITH RECURSIVE step AS (
        SELECT attrelid, attnum, attname, atttypid AS type, atttypmod AS modifier,
               attndims::int AS dimensions, false AS is_array, 0 AS depth
        FROM pg_attribute WHERE attrelid = ANY(%s::oid[]) AND attnum > 0 AND NOT attisdropped
      UNION ALL
        SELECT attrelid, attnum, attname,
               CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END,
               CASE t.typtype WHEN 'd' THEN t.typtypmod ELSE modifier END,
               greatest(dimensions, t.typndims), is_array OR t.typtype <> 'd', depth + 1
        FROM step JOIN pg_type t ON t.oid = step.type
        WHERE t.typtype = 'd'
           OR (t.typoutput = 'array_out'::regproc AND t.typdelim = ',' AND NOT is_array)
    )
    SELECT DISTINCT ON (attrelid, attnum) attrelid, attname,
           CASE WHEN t.typnamespace = 'pg_catalog'::regnamespace THEN t.typname END, modifier,
           CASE WHEN is_array THEN greatest(dimensions, 1) ELSE 0 END,
           format_type(type, modifier) || CASE WHEN is_array THEN '[]' ELSE '' END,
           array_position(k.conkey, attnum), scale(0::money::numeric)
    FROM step JOIN pg_type t ON t.oid = step.type
    LEFT JOIN pg_constraint k ON k.conrelid = attrelid AND k.contype = 'p'
    ORDER BY attrelid, attnum, depth DESC
"""


@dataclass(frozen=True)
class Relation(Place):
    oid: int
    kind: str  # pg_class.relkind
    is_listed: bool  # a partition is not, nor what this user cannot read
    estimated_rows: int | None

    @property
    def sql(self) -> str:
        return f"{identifier(self.schema)}.{identifier(self.table)}"


class _Attribute(NamedTuple):
    name: str
    base: str | None
    modifier: int
    dimensions: int
    source_type: str
    key_position: int | None
    money_scale: int

    @property
    def declared_decimal(self) -> tuple[int, int] | None:
        """Its digits before and after the point. A scale can be negative, or past the precision."""
        if self.modifier < 0:
            return None
        precision, scale = (self.modifier - 4) >> 16, ((self.modifier - 4) & 0x7FF ^ 1024) - 1024
        return max(precision - scale, 0), max(scale, 0)

    @property
    def element(self) -> str | None:
        """None where only its values can tell."""
        if self.base == "money":
            return f"DECIMAL(19,{self.money_scale})"
        if self.base != "numeric":
            return PLAIN_TYPES.get(self.base or "", TEXT)
        if (digits := self.declared_decimal) and sum(digits) <= MAX_DIGITS:
            return f"DECIMAL({sum(digits)},{digits[1]})"
        return TEXT if self.dimensions else None


def locate(connection: Driver, names: Sequence[str] | None) -> list[Relation]:
    relations = [Relation(*row) for row in rows_of(connection, _RELATIONS)]
    if names is None:
        return [each for each in relations if each.is_listed]
    return [find_table(relations, name) for name in names]


def discover(
    connection: Driver,
    config: PostgreSqlConfig,
    names: Sequence[str] | None = None,
    *,
    measure: bool = True,
) -> list[SourceTable]:
    """Only named tables have their values looked at, since that reads all of their rows."""
    relations = locate(connection, names)
    attributes = defaultdict(list)
    for oid, *fields in rows_of(connection, _COLUMNS, [[each.oid for each in relations]]):
        attributes[oid].append(_Attribute(*fields))
    tables = []
    for at, relation in enumerate(relations):
        own = attributes[relation.oid]
        typed = [each for each in own if not is_named(config.text_columns, relation, each.name)]
        types = _types(connection if names and measure else None, relation, typed)
        key = sorted((each.key_position, each.name) for each in own if each.key_position)
        columns = [
            SourceColumn(
                name=each.name, type=types.get(each.name, TEXT), source_type=each.source_type
            )
            for each in own
        ]
        tables.append(
            SourceTable(
                name=names[at] if names else relation.name,
                columns=columns,
                key=[name for _, name in key],
                estimated_rows=relation.estimated_rows,
            )
        )
    return tables


def _types(
    connection: "Driver | None", relation: Relation, attributes: Sequence[_Attribute]
) -> dict[str, str]:
    """PostgreSQL holds neither an array to its dimensions, nor a bare numeric to any size."""
    open_ended = [each for each in attributes if each.dimensions or not each.element]
    measured = {}
    if connection and open_ended:
        [row] = rows_of(
            connection, f"SELECT {', '.join(map(_measures, open_ended))} FROM {relation.sql}"
        )
        measured = dict(zip(open_ended, row, strict=True))
    return {each.name: _type(each, *measured.get(each, (None, None))) for each in attributes}


def _measures(attribute: _Attribute) -> str:
    column = identifier(attribute.name)
    if attribute.dimensions:  # one that does not start at 1 counts as having none
        count = (
            f"CASE WHEN array_dims({column}) ~ '\\[(?!1:)' THEN 0 ELSE array_ndims({column}) END"
        )
        return f"ARRAY[min({count}), max({count})]"
    largest = f"greatest(max({column}), -min({column}))"  # NaN is greater than any number
    whole = f"CASE WHEN {largest} < 1e{MAX_DIGITS} THEN length(ltrim(trunc({largest})::text, '0'))"
    whole += f" WHEN {largest} IS NOT NULL THEN {MAX_DIGITS + 1} END"
    return f"ARRAY[{whole}, max(min_scale({column}))]"


def _type(attribute: _Attribute, first: int | None, second: int | None) -> str:
    if attribute.dimensions:
        dimensions = attribute.dimensions if first is None else first
        is_regular = dimensions and first == second
        return f"{attribute.element}{'[]' * dimensions}" if is_regular else TEXT
    declared = attribute.declared_decimal
    return attribute.element or decimal_for(first or 0, second or 0, declared and declared[1])
