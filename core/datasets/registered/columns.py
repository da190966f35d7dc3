"""The columns that hold the rows of several files."""

from collections.abc import Sequence

from core.datasets.readers.names import name_key
from core.datasets.table import Table
from core.sql.columns import Column, fold, is_exact_number
from core.sql.quoting import identifier
from core.sql.sandbox import Connection


def common_columns(connection: Connection, tables: Sequence[Table]) -> list[Column]:
    """Every file's columns, matched by name. A column without values has no say in the type."""
    spellings: dict[str, Column] = {}
    types: dict[str, set[str]] = {}
    for table in tables:
        for column in table.columns:
            spellings.setdefault(name_key(column.name), column)
            if any(column.name not in file.null_columns for file in table.files):
                types.setdefault(name_key(column.name), set()).add(column.type)
    return [
        Column(first.name, widest_type(connection, types.get(key, {first.type})))
        for key, first in spellings.items()
    ]


def lacking(table: Table, columns: Sequence[Column]) -> list[str]:
    present = {name_key(column.name) for column in table.columns}
    return [column.name for column in columns if name_key(column.name) not in present]


def widest_type(connection: Connection, types: set[str]) -> str:
    if len(types) == 1:
        return min(types)
    if len(set(map(_sort, types))) > 1:
        return "VARCHAR"
    if min(types).endswith("[]"):
        return widest_type(connection, {each.removesuffix("[]") for each in types}) + "[]"
    if min(types).startswith("STRUCT("):
        fields: dict[str, set[str]] = {}
        for each in sorted(types):
            for key, kind in connection.sqltype(each).children:
                fields.setdefault(key, set()).add(str(kind))
        merged = (f"{identifier(key)} {widest_type(connection, fields[key])}" for key in fields)
        if len(set(map(fold, fields))) < len(fields):
            return "VARCHAR"
        return str(connection.sqltype(f"STRUCT({', '.join(merged)})"))
    nulls = (f"SELECT CAST(NULL AS {each})" for each in sorted(types))
    return str(connection.sql(" UNION ALL ".join(nulls)).types[0])


def _sort(column_type: str) -> str:
    """Types of one sort have a widest."""
    if column_type.endswith("[]"):
        return _sort(column_type.removesuffix("[]")) + "[]"
    if is_exact_number(column_type) or column_type in ("FLOAT", "DOUBLE"):
        return "number"
    if column_type in ("DATE", "TIMESTAMP", "TIMESTAMP_NS"):
        return "moment"
    return column_type.partition("(")[0]
