"""MySQL's types as DuckDB's, and the SQL that turns a value's text into its type."""

import re

from core.sources.connectors.connector import SourceColumn
from core.sources.connectors.decimals import exact_decimal
from core.sources.connectors.spool import or_refuse

TEXT = "VARCHAR"
INTEGER_TYPES = {
    "tinyint": "TINYINT",
    "smallint": "SMALLINT",
    "mediumint": "INTEGER",
    "int": "INTEGER",
    "bigint": "BIGINT",
}
BINARY_TYPES = {
    *("binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "vector"),
    *("geometry", "point", "linestring", "polygon", "multipoint", "multilinestring"),
    *("multipolygon", "geometrycollection", "geomcollection"),
}
PLAIN_TYPES = {
    **dict.fromkeys(BINARY_TYPES, "BLOB"),
    "bit": "UBIGINT",
    "year": "SMALLINT",
    "float": "FLOAT",
    "double": "DOUBLE",
    "uuid": "UUID",
    "date": "DATE",
    "datetime": "TIMESTAMP",
    "timestamp": "TIMESTAMP WITH TIME ZONE",
}


def base_of(source_type: str) -> str:
    """`int` for `int(10) unsigned`."""
    return re.split(r"[( ]", source_type, maxsplit=1)[0]


def from_text(column: SourceColumn, text: str) -> str:
    """DuckDB SQL. `text` is as a session in UTC prints it, but bytes are in hexadecimal and bits
    are a number."""
    if column.type == TEXT:
        return text
    if column.type == "BLOB":
        return f"unhex({text})"
    if column.type.startswith("DECIMAL"):
        return or_refuse(column, text, exact_decimal(text, column.type, column.source_type))
    if column.type.startswith(("DATE", "TIME")):  # `0000-00-00` is no date, and `-1:00:00` no time
        return or_refuse(column, text, f"TRY_CAST({text} AS {column.type})")
    return f"CAST({text} AS {column.type})"
