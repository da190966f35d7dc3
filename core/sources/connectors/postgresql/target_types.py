"""DuckDB's types as PostgreSQL's, and the SQL that prints a value for PostgreSQL to read."""

from core.sources.connectors.connector import SourceColumn
from core.sources.connectors.postgresql.values import PLAIN_TYPES, TEXT
from core.sql.quoting import identifier, string

_TYPES = {ours: theirs for theirs, ours in PLAIN_TYPES.items()} | {
    TEXT: "text",
    "TINYINT": "int2",
    "UTINYINT": "int2",
    "USMALLINT": "int4",
    "UINTEGER": "int8",
    "UBIGINT": "numeric(20,0)",
    "TIME_NS": "time",
    "TIMESTAMP_NS": "timestamp",
}
# A source's own types that are carried as text, and that every PostgreSQL has.
_RESTORED = {
    *("json", "jsonb", "interval", "inet", "cidr", "macaddr", "tsvector", "time with time zone"),
    *("int4range", "int8range", "numrange", "daterange", "tsrange", "tstzrange"),
}


def target_type(column: SourceColumn) -> str:
    if _is_json(column):
        return "jsonb"
    element = column.type.replace("[]", "")
    if element == TEXT and column.source_type in _RESTORED:
        return column.source_type
    if element.startswith("DECIMAL"):  # one of the greatest size may be rescaled for later values
        kind = "numeric" if "(38," in element else element.replace("DECIMAL", "numeric")
    else:
        kind = _TYPES[element]
    return kind + "[]" * column.type.count("[]")


def to_text(column: SourceColumn, value: str | None = None) -> str:
    """DuckDB SQL."""
    value = value or identifier(column.name)
    return f"to_json({value})::VARCHAR" if _is_json(column) else _text(column, column.type, value)


def _is_json(column: SourceColumn) -> bool:
    """Lists of lists may be ragged, unless they were arrays to begin with."""
    was_array = column.source_type.endswith("[]") and column.source_type != column.type
    return column.type.startswith(("STRUCT", "MAP")) or ("[][]" in column.type and not was_array)


def _text(column: SourceColumn, kind: str, value: str) -> str:
    if kind.endswith("[]"):
        item = f"item{kind.count('[]')}"
        text = _text(column, kind.removesuffix("[]"), item)
        if not kind.endswith("[][]"):
            text = rf"""'"' || replace(replace({text}, '\', '\\'), '"', '\"') || '"'"""
        items = f"list_transform({value}, lambda {item}: coalesce({text}, 'NULL'))"
        return f"'{{' || array_to_string({items}, ',') || '}}'"
    if kind == TEXT:
        return _unless(f"contains({value}, chr(0))", column, "a NUL character", value)
    if kind == "BLOB":
        return rf"'\x' || hex({value})"
    text = f"{value}::VARCHAR"
    if kind.endswith("_NS"):
        return _unless(rf"regexp_matches({text}, '\.\d{{7}}')", column, "nanoseconds", text)
    if kind.startswith(("DATE", "TIMESTAMP")):
        return rf"regexp_replace({text}, ' \(BC\)(.*)', '\1 BC')"
    return text


def _unless(is_so: str, column: SourceColumn, what: str, value: str) -> str:
    message = f"Column `{column.name}` has a value with {what}, which PostgreSQL cannot hold."
    return f"CASE WHEN {is_so} THEN error({string(message)}) ELSE {value} END"
