"""Query results as JSON values that lose nothing."""

import math
from decimal import Decimal
from typing import Any

import duckdb
from duckdb.sqltypes import DuckDBPyType
from pydantic import BaseModel

from core.errors import LimitExceeded
from core.sql.columns import INTEGERS, Column, family, with_leaves
from core.sql.sandbox import Connection, refusal_for

MAX_RESULT_CHARACTERS = 50_000_000
_LARGEST_SAFE_INTEGER = 2**53
_FETCHED_NATIVELY = INTEGERS | {"HUGEINT", "UHUGEINT", "BOOLEAN", "DOUBLE", "DECIMAL", "VARCHAR"}


class Rows(BaseModel):
    columns: list[Column]
    rows: list[list[Any]]
    truncated: bool = False


def bind(connection: Connection, sql: str) -> duckdb.DuckDBPyRelation:
    try:
        return connection.sql(sql)
    except (duckdb.BinderException, duckdb.CatalogException) as error:
        raise refusal_for(error) from error  # no row has been read, so anyone may be told


def fetch(connection: Connection, sql: str, limit: int) -> Rows:
    relation = bind(connection, sql)
    columns = [
        Column(name=name, type=str(kind))
        for name, kind in zip(relation.columns, relation.types, strict=True)
    ]
    cells = [_cell(f"#{at}", kind) for at, kind in enumerate(relation.types, start=1)]
    result = connection.execute(f"SELECT {', '.join(cells)} FROM (\n{sql}\n) LIMIT {limit + 1}")
    rows: list[list[Any]] = []
    characters = 0
    while batch := result.fetchmany(100):
        rows += ([_json_value(value) for value in row] for row in batch)
        characters += len(repr(batch))
        if characters > MAX_RESULT_CHARACTERS:
            raise LimitExceeded(
                f"A result may hold up to {MAX_RESULT_CHARACTERS:,} characters.",
                hint="Select fewer rows or columns.",
            )
    return Rows.model_construct(columns=columns, rows=rows[:limit], truncated=len(rows) > limit)


def _cell(column: str, kind: DuckDBPyType) -> str:
    """Python's own types would drop months, nanoseconds and infinity, so DuckDB writes those."""
    text = f"CAST({column} AS VARCHAR)"
    if family(kind) in _FETCHED_NATIVELY:
        return column
    if family(kind) == "FLOAT":
        return f"CAST({text} AS DOUBLE)"
    if family(kind).startswith("TIMESTAMP"):
        return f"replace(replace({text}, ' ', 'T'), '+00', '+00:00')"
    native = _FETCHED_NATIVELY | {"FLOAT"}
    fetched = with_leaves(kind, lambda leaf: str(leaf) if family(leaf) in native else "VARCHAR")
    return f"CAST({column} AS {fetched})"


def _json_value(value: object) -> Any:
    match value:
        case None | str() | bool():
            return value
        case int():
            return value if abs(value) <= _LARGEST_SAFE_INTEGER else str(value)
        case float():
            return value if math.isfinite(value) else str(value)
        case Decimal():
            return f"{value:f}"
        case list() | tuple():
            return [_json_value(item) for item in value]
        case dict():
            return {str(key): _json_value(item) for key, item in value.items()}
    return str(value)
