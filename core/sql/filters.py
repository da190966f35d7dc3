"""Finds the plain `column <op> constant` conditions of a WHERE clause, to skip files by."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from core.sql.columns import fold

Node = dict[str, Any]

_OPERATORS = {
    "COMPARE_EQUAL": "=",
    "COMPARE_NOT_DISTINCT_FROM": "=",
    "COMPARE_LESSTHAN": "<",
    "COMPARE_LESSTHANOREQUALTO": "<=",
    "COMPARE_GREATERTHAN": ">",
    "COMPARE_GREATERTHANOREQUALTO": ">=",
}
_MIRRORED = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


@dataclass(frozen=True)
class Constant:
    text: str
    kind: str  # "string", "number", or the type that a string is cast to


@dataclass(frozen=True)
class Filter:
    """Holds where the column compares true with any one of the constants."""

    table: str | None
    column: str
    operator: str
    constants: tuple[Constant, ...]


def conditions(where: Node | None) -> Iterator[Filter | None]:
    """Each ANDed condition as a filter, or None for one that is not plain."""
    match where:
        case None:
            return
        case {"type": "CONJUNCTION_AND", "children": children}:
            for child in children:
                yield from conditions(child)
        case {"type": "COMPARE_BETWEEN"}:
            yield _filter(where["input"], ">=", [where["lower"]])
            yield _filter(where["input"], "<=", [where["upper"]])
        case {"type": "COMPARE_IN", "children": [column, *values]}:
            yield _filter(column, "=", values)
        case {"type": kind, "left": left, "right": right} if kind in _OPERATORS:
            operator = _OPERATORS[kind]
            yield _filter(left, operator, [right]) or _filter(right, _MIRRORED[operator], [left])
        case _:
            yield None


def filters_by_table(select: Node) -> Iterator[tuple[Node, tuple[Filter, ...]]]:
    """Each table of a SELECT's FROM, with filters that every row of it that matters must pass."""
    if not select.get("sample"):
        filters = [found for found in conditions(select.get("where_clause")) if found]
        yield from _push_down(select["from_table"], filters)


def _push_down(table: Node, filters: list[Filter]) -> Iterator[tuple[Node, tuple[Filter, ...]]]:
    if table.get("sample") or table.get("column_name_alias"):
        return
    if table["type"] == "BASE_TABLE":
        name = fold(table.get("alias") or table.get("table_name", ""))
        yield table, tuple(found for found in filters if found.table in (None, name))
    # In ASOF and POSITIONAL joins, a row that is filtered out still decides what others match.
    elif table["type"] == "JOIN" and table["ref_type"] in ("REGULAR", "CROSS"):
        merged = {fold(column) for column in table.get("using_columns", [])}
        filters = [found for found in filters if found.table or found.column not in merged]
        if table["join_type"] in ("INNER", "LEFT", "SEMI", "ANTI"):
            yield from _push_down(table["left"], filters)
        if table["join_type"] in ("INNER", "RIGHT"):
            yield from _push_down(table["right"], filters)


def _filter(column: Node, operator: str, values: list[Node]) -> Filter | None:
    constants = tuple(constant for value in values if (constant := _constant(value)))
    names = [fold(name) for name in column.get("column_names", [])]
    if len(names) not in (1, 2) or len(constants) != len(values):
        return None
    return Filter(names[0] if len(names) == 2 else None, names[-1], operator, constants)


def _constant(node: Node) -> Constant | None:
    match node:
        case {"literal": {"kind": "STRING"} as literal}:
            return Constant(literal.get("text", ""), "string")
        case {"literal": {"kind": "INTEGER" | "NUMERIC", "text": text}}:
            return Constant(text, "number")
        case {
            "class": "CAST",
            "child": {"literal": {"kind": "STRING"} as literal},
            "type_expr": {"type_name": kind} as target,
        } if not target.get("children"):
            return Constant(literal.get("text", ""), kind.upper())
    return None
