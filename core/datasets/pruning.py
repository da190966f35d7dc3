"""Decides from the catalog's column ranges which files a filter can match, without opening any."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from core.datasets.table import DataFile, Table
from core.sql.columns import INTEGERS, fold
from core.sql.filters import Filter


@dataclass(frozen=True)
class _Ordering:
    """Text that Python orders exactly as DuckDB does. Anything else is never used to skip."""

    constants: tuple[str, ...]
    pattern: str
    parse: Callable[[str], Any]


_DAY = r"\d{4}-\d\d-\d\d"
_WHOLE = _Ordering(("number", "string"), r"-?\d+", int)
_DECIMAL = _Ordering(("number",), r"-?\d{1,18}(\.\d{1,18})?", Decimal)
_ORDERINGS = {
    "VARCHAR": _Ordering(("string",), r"(?s:.*)", str),
    "DATE": _Ordering(("string", "DATE"), _DAY, str),
    "TIMESTAMP": _Ordering(
        ("string", "DATE", "TIMESTAMP"),
        _DAY + r"([ T]\d\d:\d\d:\d\d(\.\d{1,6})?)?",
        datetime.fromisoformat,
    ),
    **dict.fromkeys(INTEGERS, _WHOLE),
}


def has_ordering(column_type: str) -> bool:
    return _ordering(column_type) is not None


def files_that_may_match(table: Table, alternatives: Iterable[Sequence[Filter]]) -> Table:
    """The table without the files in which no row passes all filters of any alternative."""
    kept: set[str] = set()
    for filters in alternatives:
        files = table.files
        for test in filter(None, (_test(table, each) for each in filters)):
            files = tuple(filter(test.may_match, files))
        if len(files) == len(table.files):
            return table
        kept.update(file.name for file in files)
    return table.holding(file for file in table.files if file.name in kept)


def all_rows_match(table: Table, file: DataFile, filters: Sequence[Filter]) -> bool:
    """Whether the ranges alone prove that every row passes."""
    return all((test := _test(table, each)) and test.must_match(file) for each in filters)


@dataclass(frozen=True)
class _Test:
    column: str
    operator: str
    values: list[Any]
    column_type: str

    def may_match(self, file: DataFile) -> bool:
        bounds = _bounds(self.column_type, file.ranges.get(self.column))
        if bounds is None:
            return True
        if self.operator == "=":
            return any(bounds[0] <= value <= bounds[1] for value in self.values)
        return self._holds(bounds[0]) or self._holds(bounds[1])

    def must_match(self, file: DataFile) -> bool:
        bounds = _bounds(self.column_type, file.ranges.get(self.column))
        if bounds is None or file.ranges[self.column][2]:
            return False
        if self.operator == "=":
            return bool(bounds[0] == bounds[1]) and bounds[0] in self.values
        return self._holds(bounds[0]) and self._holds(bounds[1])

    def _holds(self, value: Any) -> bool:
        [limit] = self.values
        if value == limit:
            return "=" in self.operator
        return bool(value < limit) == ("<" in self.operator)


def _test(table: Table, wanted: Filter) -> _Test | None:
    kind = next((each.type for each in table.columns if fold(each.name) == wanted.column), "")
    ordering = _ordering(kind)
    if not ordering or any(each.kind not in ordering.constants for each in wanted.constants):
        return None
    values = [_parse(ordering, constant.text) for constant in wanted.constants]
    return None if None in values else _Test(wanted.column, wanted.operator, values, kind)


def _ordering(column_type: str) -> _Ordering | None:
    is_decimal = re.fullmatch(r"DECIMAL\(\d+,\d+\)", column_type)
    return _DECIMAL if is_decimal else _ORDERINGS.get(column_type)


def _parse(ordering: _Ordering, text: str) -> Any:
    try:
        return ordering.parse(text) if re.fullmatch(ordering.pattern, text, re.ASCII) else None
    except ValueError:
        return None


@lru_cache(maxsize=65_536)
def _bounds(column_type: str, stored: tuple[str, str, bool] | None) -> tuple[Any, Any] | None:
    ordering = _ordering(column_type)
    if not stored or not ordering:
        return None
    least, greatest = _parse(ordering, stored[0]), _parse(ordering, stored[1])
    return None if least is None or greatest is None else (least, greatest)
