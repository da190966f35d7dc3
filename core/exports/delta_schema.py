"""A dataset's columns in Delta Lake's types, where readers find those in our files as they are."""

from collections.abc import Iterable
from typing import Any, cast

from duckdb.sqltypes import DuckDBPyType

from core.errors import Refusal
from core.sql.columns import Column, family

Json = dict[str, Any]

_TYPES = {
    "BOOLEAN": "boolean",
    "TINYINT": "byte",
    "SMALLINT": "short",
    "INTEGER": "integer",
    "BIGINT": "long",
    "UTINYINT": "short",
    "USMALLINT": "integer",
    "UINTEGER": "long",
    "FLOAT": "float",
    "DOUBLE": "double",
    "VARCHAR": "string",
    "BLOB": "binary",
    "DATE": "date",
    "TIMESTAMP": "timestamp_ntz",
    "TIMESTAMP WITH TIME ZONE": "timestamp",
}
_NEAREST = {"UBIGINT": "DECIMAL(20,0)", "TIMESTAMP_NS": "TIMESTAMP or VARCHAR"}


class DeltaCannotHold(Refusal):
    """A Delta table has no way to hold one of the dataset's columns."""


def delta_schema(columns: Iterable[Column]) -> Json:
    typed = [(each.name, DuckDBPyType(each.type)) for each in columns]
    return _struct(typed, within=None)


def _struct(fields: list[tuple[str, DuckDBPyType]], within: str | None) -> Json:
    seen: dict[str, str] = {}
    for name, _ in fields:
        if (other := seen.setdefault(name.lower(), name)) != name:
            place = f" in column `{within}`" if within else ""
            raise DeltaCannotHold(
                f"Delta cannot tell `{other}` from `{name}`{place}.", hint="Rename one of them."
            )
    return {
        "type": "struct",
        "fields": [
            {"name": name, "type": _type(kind, within or name), "nullable": True, "metadata": {}}
            for name, kind in fields
        ],
    }


def _type(kind: DuckDBPyType, column: str) -> str | Json:
    if str(kind) in _TYPES:
        return _TYPES[str(kind)]
    if family(kind) == "DECIMAL":
        return str(kind).lower()
    if family(kind) not in ("LIST", "MAP", "STRUCT"):
        raise DeltaCannotHold(
            f"Column `{column}` holds {kind}, which Delta has no type for.",
            hint=f"Cast it to {_NEAREST.get(str(kind), 'VARCHAR')} in a pipeline.",
        )
    children = cast(list[tuple[str, DuckDBPyType]], kind.children)
    if family(kind) == "STRUCT":
        return _struct(children, column)
    inner = [_type(child, column) for _, child in children]
    if family(kind) == "LIST":
        return {"type": "array", "elementType": inner[0], "containsNull": True}
    return {"type": "map", "keyType": inner[0], "valueType": inner[1], "valueContainsNull": True}
