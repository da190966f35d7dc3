"""PostgreSQL's types as DuckDB's, and the SQL that turns a value's text into its type."""

import re

from core.sources.connectors.connector import SourceColumn
from core.sources.connectors.decimals import exact_decimal
from core.sources.connectors.spool import or_refuse
from core.sql.quoting import string

TEXT = "VARCHAR"
PLAIN_TYPES = {
    "bool": "BOOLEAN",
    "int2": "SMALLINT",
    "int4": "INTEGER",
    "int8": "BIGINT",
    "oid": "UINTEGER",
    "float4": "FLOAT",
    "float8": "DOUBLE",
    "bytea": "BLOB",
    "uuid": "UUID",
    "date": "DATE",
    "time": "TIME",
    "timestamp": "TIMESTAMP",
    "timestamptz": "TIMESTAMP WITH TIME ZONE",
}
_QUOTED = r'"(?:[^"\\]|\\.)*"'


def from_text(column: SourceColumn, text: str) -> str:
    """DuckDB SQL. `text` is an expression for the value as a pinned session prints it."""
    element, dimensions = column.type.replace("[]", ""), column.type.count("[]")
    if not dimensions:
        return _scalar(column, element, text)
    fits = f"regexp_full_match({text}, {string('(?s)' + _array_pattern(dimensions))})"
    items = _items(column, element, text, dimensions)
    return or_refuse(column, text, f"CASE WHEN {fits} THEN {items} END")


def _scalar(column: SourceColumn, kind: str, text: str) -> str:
    if kind == TEXT:
        return text
    if kind == "BLOB":
        return f"unhex(substr({text}, 3))"
    if kind.startswith("DECIMAL"):
        return or_refuse(column, text, _decimal(column, kind, text))
    if kind.startswith(("DATE", "TIMESTAMP")):
        early = rf"regexp_replace({text}, '^(\S+)(.*) BC$', '\1 (BC)\2')"
        spelled = f"CASE WHEN suffix({text}, 'BC') THEN {early} ELSE {text} END"
        return or_refuse(column, text, f"TRY_CAST({spelled} AS {kind})")
    return f"CAST({text} AS {kind})"


def _decimal(column: SourceColumn, kind: str, text: str) -> str:
    scale, declared = int(re.findall(r"\d+", kind)[1]), column.source_type.removesuffix("[]")
    if declared == "money":  # every locale prints all of the digits, and marks a debt in these ways
        sign = f"CASE WHEN regexp_matches({text}, '[-(]') THEN '-' ELSE '' END"
        digits = f"regexp_replace({text}, '[^0-9]', '', 'g')"
        return f"CAST(CAST({sign} || {digits} AS DECIMAL(19,0)) * {10**-scale:.{scale}f} AS {kind})"
    return exact_decimal(text, kind, declared)


def _array_pattern(dimensions: int) -> str:
    inside = f'{_QUOTED}|[^{{}}"]' if dimensions == 1 else f"{_array_pattern(dimensions - 1)}|,"
    return rf"\{{(?:{inside})*\}}"


def _items(column: SourceColumn, kind: str, text: str, dimensions: int) -> str:
    item = f"item{dimensions}"
    if dimensions > 1:
        pattern, value = _array_pattern(dimensions - 1), _items(column, kind, item, dimensions - 1)
    else:
        unquoted = rf"regexp_replace({item}[2:-2], '(?s)\\(.)', '\1', 'g')"
        plain = f"""CASE WHEN prefix({item}, '"') THEN {unquoted} ELSE nullif({item}, 'NULL') END"""
        pattern, value = f"{_QUOTED}|[^,]+", _scalar(column, kind, f"({plain})")
    found = f"regexp_extract_all(({text})[2:-2], {string('(?s)' + pattern)})"
    return f"list_transform({found}, lambda {item}: {value})"
