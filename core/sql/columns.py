"""A table's columns, and the types that they are stored as."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

from duckdb.sqltypes import DuckDBPyType

from core.errors import LimitExceeded, Refusal, did_you_mean, listed
from core.sql.quoting import identifier

MAX_NESTING = 50
UNTYPED = "NULL"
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
    "NULL": "VARCHAR",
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
    return find_columns(columns, [name], purpose)[0]


def find_columns(columns: Iterable[Column], names: Iterable[str], purpose: str) -> list[Column]:
    by_name = {fold(column.name): column for column in columns}
    found = []
    for name in names:
        if fold(name) not in by_name:
            known = [column.name for column in by_name.values()]
            raise ColumnNotFound(
                f"There is no column `{name}` {purpose}.",
                hint=did_you_mean(name, known) or f"The columns are {listed(known[:50])}.",
            )
        found.append(by_name[fold(name)])
    return found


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
    """A bare NULL keeps the type UNTYPED, for `typed` to settle."""

    def stored(leaf: DuckDBPyType) -> str:
        if family(leaf) in _STORED_AS_IS:
            return str(leaf)
        if family(leaf) in _STORED_AS:
            return _STORED_AS[family(leaf)]
        casts = f"epoch({identifier(name)}) for seconds, or " if family(leaf) == "INTERVAL" else ""
        raise UnsupportedType(
            f"Column `{name}` holds {leaf}, which Parquet cannot store without loss.",
            hint=f"Use {casts}CAST({identifier(name)} AS VARCHAR).",
        )

    return Column(name, UNTYPED if family(kind) == "NULL" else with_leaves(kind, stored))


def typed(columns: Iterable[Column], like: Iterable[Column] = ()) -> tuple[Column, ...]:
    """A column that is a bare NULL takes the type of its namesake, or else is text."""
    types = {fold(column.name): column.type for column in like}
    return tuple(
        Column(each.name, types.get(fold(each.name), "VARCHAR")) if each.type == UNTYPED else each
        for each in columns
    )


def is_exact_number(column_type: str) -> bool:
    return column_type in INTEGERS or bool(re.fullmatch(r"DECIMAL\(\d+,\d+\)", column_type))


def family(kind: DuckDBPyType) -> str:
    return kind.id.upper().strip('"')


def with_leaves(
    kind: DuckDBPyType, replacement: Callable[[DuckDBPyType], str], depth: int = 0
) -> str:
    """The type, with each type that is not a list, a map or a struct replaced."""
    if depth > MAX_NESTING:
        raise LimitExceeded(f"Lists, maps and structs may nest {MAX_NESTING} deep.")
    if family(kind) not in ("LIST", "ARRAY", "MAP", "STRUCT") or not kind.children:
        return replacement(kind)
    children = cast(list[tuple[str, DuckDBPyType]], kind.children)
    if family(kind) in ("LIST", "ARRAY"):
        return f"{with_leaves(children[0][1], replacement, depth + 1)}[]"
    parts = (
        (f"{identifier(field)} " if family(kind) == "STRUCT" else "")
        + with_leaves(child, replacement, depth + 1)
        for field, child in children
    )
    return str(DuckDBPyType(f"{family(kind)}({', '.join(parts)})"))
