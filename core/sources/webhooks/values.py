"""The column type that holds a JSON value exactly, and the text from which DuckDB casts it."""

import math
import re
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from duckdb.sqltypes import DuckDBPyType

from core.datasets.readers.json_values import Number
from core.datasets.readers.numbers import INTEGER_RANGES, room_of
from core.sources.webhooks.events import Value, as_json, storable
from core.sql.columns import family, is_exact_number

Cell = str | list[Any] | dict[str, Any]  # text, or lists and structs of it

TEXT = "VARCHAR"
_MAX_DIGITS = 38
_NEW_DECIMAL = "DECIMAL(18,2)"
_known_room = lru_cache(maxsize=1024)(room_of)
_LONG_EXPONENT = re.compile(r"[eE][-+]?0*[1-9]\d{3}")
_ISO_MOMENT = re.compile(
    r"\d{4}-\d\d-\d\d([T ](?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d{1,6})?"
    r"(Z|[-+](?:0\d|1[0-5])(?::?[0-5]\d)?)?)?",
    re.ASCII,
)


def type_for(value: Value) -> str:
    """The type of a column whose first value this is."""
    if isinstance(value, Number):
        return _number_type(value)
    if isinstance(value, str):
        return _moment_type(value) or TEXT
    return "BOOLEAN" if isinstance(value, bool) else "JSON"


def fit(column_type: str, value: Value) -> tuple[str, Cell] | None:
    """A type for both the value and all that the column can hold now, and the value's text."""
    if column_type == TEXT and isinstance(value, str):
        return TEXT, storable(value)
    if column_type in (TEXT, "JSON"):
        return column_type, as_json(value)
    if column_type.endswith("]"):  # or a list of decimals would pass for a decimal
        return _fit_nested(column_type, value)
    if isinstance(value, Number):
        if (plain := _plainly_fitting(column_type)) and plain.fullmatch(value):
            return column_type, value
        if column_type == "DOUBLE":
            return (column_type, value) if _is_double(value) else None
        return _fit_exactly(column_type, value) if is_exact_number(column_type) else None
    if isinstance(value, str):
        if (own_type := _moment_type(value)) == column_type:
            return column_type, value
        return ("TIMESTAMP", value) if {column_type, own_type} == {"DATE", "TIMESTAMP"} else None
    if column_type == "BOOLEAN" and isinstance(value, bool):
        return column_type, as_json(value)
    return _fit_nested(column_type, value)


@lru_cache(maxsize=1024)
def _plainly_fitting(column_type: str) -> re.Pattern[str] | None:
    """Most numbers can be seen to fit by counting their digits, which spares the arithmetic."""
    if column_type == "BIGINT":
        return re.compile(r"-?\d{1,18}")
    if column_type.startswith("DECIMAL"):
        digits, scale = _known_room(column_type)
        if digits and scale:
            return re.compile(rf"-?\d{{1,{digits}}}(\.\d{{1,{scale}}})?")
    return None


def _fit_nested(column_type: str, value: Value) -> tuple[str, Cell] | None:
    """A list or a struct, which an upload made, takes only what fits it as it is."""
    kind, types = _nested_types(column_type)
    if kind == "LIST" and isinstance(value, list):
        members = [(str(at), item, types["child"]) for at, item in enumerate(value)]
    elif kind == "STRUCT" and isinstance(value, dict):
        members = [(key, item, types.get(key, "")) for key, item in value.items()]
    else:
        return None
    cells: dict[str, Cell | None] = {}
    for key, item, member_type in members:
        fitted = (member_type, None) if item is None or not member_type else fit(member_type, item)
        if not (member_type and fitted and fitted[0] == member_type):
            return None
        cells[key] = fitted[1]
    return column_type, list(cells.values()) if kind == "LIST" else cells


@lru_cache(maxsize=1024)
def _nested_types(column_type: str) -> tuple[str, dict[str, str]]:
    kind = DuckDBPyType(column_type)
    children = kind.children if family(kind) in ("LIST", "STRUCT") else []
    return family(kind), {name: str(child) for name, child in children}


def _moment_type(text: str) -> str | None:
    if not (match := _ISO_MOMENT.fullmatch(text)):
        return None
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return None
    return "TIMESTAMP WITH TIME ZONE" if match[2] else "TIMESTAMP" if match[1] else "DATE"


def _number_type(number: Number) -> str:
    exact = _fit_exactly("BIGINT" if number.lstrip("-").isdigit() else _NEW_DECIMAL, number)
    if exact is None:
        return "DOUBLE" if _is_double(number) else TEXT
    whole, _, fraction = exact[1].partition(".")
    is_float_noise = len(fraction) > 9 and len((whole + fraction).lstrip("-0")) > 15
    return "DOUBLE" if is_float_noise and _is_double(number) else exact[0]


def _fit_exactly(column_type: str, number: Number) -> tuple[str, str] | None:
    """Digits before the point are never given up, so stored rows fit without being looked at."""
    if _LONG_EXPONENT.search(number) or not (value := Decimal(number)).is_finite():
        return None
    whole, _, fraction = f"{value:f}".partition(".")
    fraction = fraction.rstrip("0")
    had_digits, had_scale = _known_room(column_type)
    digits = max(had_digits, len(whole.lstrip("-0")))
    scale = max(had_scale, len(fraction), 2 if fraction and not had_scale else 0)
    if digits + scale > _MAX_DIGITS:
        return None
    if not fraction and column_type in INTEGER_RANGES:
        for candidate in (column_type,) if column_type == "UBIGINT" else (column_type, "BIGINT"):
            if INTEGER_RANGES[candidate][0] <= value <= INTEGER_RANGES[candidate][1]:
                return candidate, str(int(value))
    return f"DECIMAL({digits + scale},{scale})", f"{whole}.{fraction}".rstrip(".")


def _is_double(number: Number) -> bool:
    """Whether a double prints as this number again, in the fewest digits or in C's 17."""
    if _LONG_EXPONENT.search(number):
        return False
    nearest, value = float(number), Decimal(number)
    return math.isnan(nearest) or value in (Decimal(repr(nearest)), Decimal(f"{nearest:.17g}"))
