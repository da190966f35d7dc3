"""SQL with placeholders, checked once however many runs fill it in.

A value only ever becomes a literal, so the statement has the same shape for every text and every
plain whole number. It is parsed with markers in their place, and the markers are then swapped.
"""

import re
from dataclasses import replace

from core.sql.errors import InvalidSql
from core.sql.filters import Constant, Filter
from core.sql.placeholders import (
    InvalidPlaceholder,
    Value,
    Values,
    fill,
    placeholder_names,
    require_values,
)
from core.sql.statement import (
    Condition,
    Query,
    TableRead,
    parse_condition,
    parse_query,
    without_semicolons,
)

_MARKER_BASE = 731_590_428_600_000_000
_MARKER = re.compile(r"7315904286\d{8}")


def query_with(sql: str, values: Values) -> Query:
    marked = _Marked(sql, values)
    try:
        query = parse_query(marked.sql)
    except InvalidSql:
        return parse_query(fill(sql, values))  # for a message that quotes the real values
    if any(_MARKER.search(name) for name in (*query.functions, *(r.name for r in query.reads))):
        raise InvalidPlaceholder("A run value cannot name a table or a function.")
    text = without_semicolons(fill(sql, values))
    only_filters = not _MARKER.search(query.beside_filters)
    return replace(
        query,
        text=text,
        reads=tuple(TableRead(read.name, marked.restore_all(read.filters)) for read in query.reads),
        filter_constants=tuple(map(marked.restore, query.filter_constants)),
        parameter_constants=tuple(map(marked.restore, query.parameter_constants)),
        shape=query.text if only_filters else text,  # elsewhere, a value can decide a type
    )


def condition_with(sql: str, values: Values) -> Condition:
    marked = _Marked(sql, values)
    try:
        condition = parse_condition(marked.sql)
    except InvalidSql:
        return parse_condition(fill(sql, values))
    return replace(condition, text=fill(sql, values), filters=marked.restore_all(condition.filters))


class _Marked:
    def __init__(self, sql: str, values: Values) -> None:
        self.texts: dict[str, str] = {}
        stand_ins = require_values(placeholder_names(sql), values)
        if not any(_MARKER.search(str(text)) for text in (sql, *stand_ins.values())):
            stand_ins = {name: self._mark(value) for name, value in stand_ins.items()}
        self.sql = fill(sql, stand_ins)

    def restore(self, text: str) -> str:
        return _MARKER.sub(lambda found: self.texts.get(found[0], found[0]), text)

    def restore_all(self, filters: tuple[Filter, ...]) -> tuple[Filter, ...]:
        return tuple(
            replace(
                each,
                constants=tuple(Constant(self.restore(c.text), c.kind) for c in each.constants),
            )
            for each in filters
        )

    def _mark(self, value: Value) -> Value:
        if not isinstance(value, str) and not (type(value) is int and 0 <= value < 2**63):
            return value
        marker = _MARKER_BASE + len(self.texts)
        self.texts[str(marker)] = str(value)
        return str(marker) if isinstance(value, str) else marker
