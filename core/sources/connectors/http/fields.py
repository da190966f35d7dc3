"""The type that holds every value of a JSON field exactly. A string never becomes a number."""

import re
from contextlib import suppress
from datetime import datetime
from decimal import Decimal, InvalidOperation
from typing import Any

from core.datasets.readers.json_values import Number, as_text
from core.sources.connectors.decimals import decimal_for

TEXT = "VARCHAR"
_MOMENT = re.compile(
    r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(?:\.\d{1,6}0*)?(Z|[+-]\d\d:\d\d)?)?", re.ASCII
)
_JSON_TYPES = {Number: "number", bool: "boolean", str: "string", list: "array", dict: "object"}


class FieldType:
    def __init__(self) -> None:
        self._json_types: set[str] = set()
        self._types: set[str] = set()
        self._whole = self._scale = 0
        self._fits_double = True

    def add(self, value: Any) -> None:
        if value is not None:
            self._json_types.add(_JSON_TYPES[type(value)])
            self._types.add(TEXT if TEXT in self._types else self._type_of(value))

    @property
    def source_type(self) -> str:
        return " or ".join(sorted(self._json_types)) or "null"

    @property
    def type(self) -> str:
        if self._types - {"BIGINT"} == {"DECIMAL"}:
            exact = decimal_for(self._whole, self._scale)
            return "DOUBLE" if exact == TEXT and self._fits_double else exact
        return min(self._types) if len(self._types) == 1 else TEXT

    def _type_of(self, value: Any) -> str:
        if type(value) is Number:
            return self._number(value)
        if type(value) is str and (found := _MOMENT.fullmatch(value)):
            with suppress(ValueError):
                datetime.fromisoformat(value)
                return (
                    "TIMESTAMP WITH TIME ZONE" if found[2] else "TIMESTAMP" if found[1] else "DATE"
                )
        return "BOOLEAN" if type(value) is bool else TEXT

    def _number(self, text: str) -> str:
        try:
            number = Decimal(text)
        except InvalidOperation:  # its exponent is past any that Python has
            return TEXT
        if not isinstance(exponent := number.as_tuple().exponent, int):  # NaN or Infinity
            return TEXT
        self._whole = max(self._whole, number.adjusted() + 1)
        self._scale = max(self._scale, -exponent)
        self._fits_double = self._fits_double and Decimal(repr(float(text))) == number
        is_whole = text.removeprefix("-").isdecimal() and -(2**63) <= number < 2**63
        return "BIGINT" if is_whole else "DECIMAL"


def printed(value: Any, column_type: str) -> str | None:
    """As DuckDB's cast reads it. A list or an object is JSON."""
    if value is None:
        return None
    return f"{Decimal(value):f}" if column_type.startswith("DECIMAL") else as_text(value)
