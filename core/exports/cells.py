"""Values as text, for the formats that have fewer types than a dataset."""

from duckdb.sqltypes import DuckDBPyType

from core.sql.columns import Column, family
from core.sql.quoting import identifier

NESTED = ("LIST", "MAP", "STRUCT")
FLOATS = ("FLOAT", "DOUBLE")


def family_of(column: Column) -> str:
    return family(DuckDBPyType(column.type))


def as_text(column: Column) -> str:
    """SQL for the column's values in full, with nested ones as JSON."""
    value = identifier(column.name)
    return f"CAST({f'to_json({value})' if family_of(column) in NESTED else value} AS VARCHAR)"
