"""Decides from the catalog's column ranges which files a filter can match, without opening any."""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from core.datasets.table import DataFile, Table
from core.sql.columns import INTEGERS, fold, is_exact_number
from core.sql.filters import Filter


@dataclass(frozen=True)
class _Ordering:
    """Text that Python orders exactly as DuckDB does. Anything else is never used to skip."""

    constants: tuple[str, ...]
    pattern: str
    parse: Callable[[str], Any]


_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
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


def is_comparable(column_type: str, text: str) -> bool:
    """Only such values are stored as a file's range. A date of `infinity`, say, is not."""
    ordering = _ordering(column_type)
    return ordering is not None and _parse(ordering, text) is not None


def files_that_may_match(table: Table, alternatives: Iterable[Sequence[Filter]]) -> Table:
    """The table without the files in which no row passes all filters of any alternative."""
    kept: set[str] = set()
    for filters in alternatives:
        files: Sequence[DataFile] = table.files
        for test in filter(None, (_test(table, each) for each in filters)):
            files = test.that_may_match(files)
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
    parse: Callable[[str], Any]

    def that_may_match(self, files: Sequence[DataFile]) -> Sequence[DataFile]:
        """Every read passes all of a dataset's files through here, so the loops are kept tight."""
        column, parse = self.column, self.parse
        if self.operator != "=":
            holds, [limit] = _COMPARISONS[self.operator], self.values
            end = 0 if "<" in self.operator else 1
            return [
                f
                for f in files
                if not (r := f.ranges.get(column)) or holds(parse(str(r[end])), limit)
            ]
        least, greatest = min(self.values), max(self.values)
        return [
            file
            for file in files
            if not (bounds := file.ranges.get(column))
            or (
                (low := parse(bounds[0])) <= greatest
                and (high := parse(bounds[1])) >= least
                and any(low <= value <= high for value in self.values)
            )
        ]

    def must_match(self, file: DataFile) -> bool:
        bounds = file.ranges.get(self.column)
        if bounds is None or bounds[2]:
            return False
        low, high = self.parse(bounds[0]), self.parse(bounds[1])
        if self.operator == "=":
            return bool(low == high) and low in self.values
        return all(_COMPARISONS[self.operator](end, self.values[0]) for end in (low, high))


def _test(table: Table, wanted: Filter) -> _Test | None:
    kind = next((each.type for each in table.columns if fold(each.name) == wanted.column), "")
    ordering = _ordering(kind)
    if not ordering or any(each.kind not in ordering.constants for each in wanted.constants):
        return None
    if any(each.kind == "DATE" and not re.fullmatch(_DAY, each.text) for each in wanted.constants):
        return None  # the cast drops a time of day
    values = [_parse(ordering, constant.text) for constant in wanted.constants]
    return None if None in values else _Test(wanted.column, wanted.operator, values, ordering.parse)


@lru_cache(maxsize=1024)
def _ordering(column_type: str) -> _Ordering | None:
    return _ORDERINGS.get(column_type) or (_DECIMAL if is_exact_number(column_type) else None)


def _parse(ordering: _Ordering, text: str) -> Any:
    try:
        return ordering.parse(text) if re.fullmatch(ordering.pattern, text, re.ASCII) else None
    except ValueError:
        return None
