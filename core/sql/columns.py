"""A table's columns, and the types that they are stored as."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

from duckdb.sqltypes import DuckDBPyType

from core.errors import Refusal, did_you_mean, listed
from core.sql.quoting import identifier

INTEGERS = frozenset(
    sign + size for sign in ("", "U") for size in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")
)
_STORED_AS_IS = INTEGERS | {
    *("BOOLEAN", "FLOAT", "DOUBLE", "DECIMAL", "VARCHAR", "BLOB", "UUID", "DATE", "TIME"),
    *("TIME_NS", "TIMESTAMP", "TIMESTAMP_NS", "TIMESTAMP WITH TIME ZONE"),
}
# Left to itself, Parquet would store the two huge integers as DOUBLE.
_STORED_AS = {
    "HUGEINT": "DECIMAL(38,0)",
    "UHUGEINT": "DECIMAL(38,0)",
    "TIMESTAMP_S": "TIMESTAMP",
    "TIMESTAMP_MS": "TIMESTAMP",
    "ENUM": "VARCHAR",
    "NULL": "INTEGER",
}


@dataclass(frozen=True)
class Column:
    name: str
    type: str


class DuplicateColumn(Refusal):
    """Two columns have the same name. SQL does not tell names apart by case."""


class UnsupportedType(Refusal):
    """A column's type cannot be stored without loss."""


class ColumnNotFound(Refusal):
    """A key, partition or check names a column that the table does not have."""


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A name as DuckDB compares it: only ASCII letters lose their case."""
    return name.encode().lower().decode()


def find_column(columns: Iterable[Column], name: str, purpose: str) -> Column:
    by_name = {fold(column.name): column for column in columns}
    if fold(name) not in by_name:
        names = [column.name for column in by_name.values()]
        raise ColumnNotFound(
            f"There is no column `{name}` {purpose}.",
            hint=did_you_mean(name, names) or f"The columns are {listed(names[:50])}.",
        )
    return by_name[fold(name)]


def require_distinct(names: Iterable[str], place: str) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if fold(name) in seen:
            raise DuplicateColumn(
                f"{place} has two columns of one name: `{seen[fold(name)]}` and `{name}`.",
                hint="Rename one with AS, or leave it out with EXCLUDE.",
            )
        seen[fold(name)] = name


def stored_column(name: str, kind: DuckDBPyType) -> Column:
    return Column(name=name, type=_stored_type(kind, name))


def _stored_type(kind: DuckDBPyType, column: str) -> str:
    family = kind.id.upper().strip('"')
    if family in _STORED_AS_IS:
        return str(kind)
    if family in _STORED_AS:
        return _STORED_AS[family]
    if family in ("LIST", "ARRAY", "MAP", "STRUCT"):
        children = cast(list[tuple[str, DuckDBPyType]], kind.children)
        if family in ("LIST", "ARRAY"):
            return f"{_stored_type(children[0][1], column)}[]"
        parts = [
            (f"{identifier(field)} " if family == "STRUCT" else "") + _stored_type(child, column)
            for field, child in children
        ]
        if parts:
            return str(DuckDBPyType(f"{family}({', '.join(parts)})"))
    as_text = f"CAST({identifier(column)} AS VARCHAR)"
    casts = f"epoch({identifier(column)}) for seconds, or " if family == "INTERVAL" else ""
    raise UnsupportedType(
        f"Column `{column}` holds {kind}, which Parquet cannot store without loss.",
        hint=f"Use {casts}{as_text}.",
    )
