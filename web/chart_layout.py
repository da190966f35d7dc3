"""Where the bars, lines and dots of a `show_chart` result go."""

import re
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from assistant.entries import Json
from web.chart_axes import Axis, category_axis, label_of, number_axis, time_axis
from web.formatting import grouped, is_numeric


class Point(NamedTuple):
    x: float
    y: float | None
    label: str
    value: str


@dataclass(frozen=True)
class Series:
    name: str
    points: list[Point]

    @property
    def stretches(self) -> list[list[Point]]:
        """A NULL leaves a gap in a line."""
        parts = groupby(sorted(self.points, key=lambda each: each.x), lambda each: each.y is None)
        return [list(points) for is_gap, points in parts if not is_gap]


@dataclass(frozen=True)
class Layout:
    x: Axis
    y: Axis
    series: list[Series]
    lying: bool  # bars that run to the right, which leaves room for their names
    not_drawn: int


def lay_out(result: Json) -> Layout:
    chart, rows = result["chart"], result["rows"]
    is_bar, xs = chart["kind"] == "bar", [row[0] for row in rows]
    x = _x_axis(is_bar, result["columns"][0]["type"], xs)
    pairs = _pairs_by_series(chart, rows)
    ys = [value for each in pairs.values() for _, value in each]
    y = number_axis(ys, from_zero=is_bar)
    series = [
        Series(
            name,
            [
                Point(at, y.place(value), label_of(label), grouped(value))
                for label, value in each
                if (at := x.place(label)) is not None
            ],
        )
        for (_, name), each in pairs.items()
    ]
    drawn = sum(point.y is not None for each in series for point in each.points)
    in_time = all(re.match(r"\d{4}\b", label_of(each)) for each in xs if each is not None)
    return Layout(x, y, series, lying=is_bar and not in_time, not_drawn=len(ys) - drawn)


def _x_axis(is_bar: bool, column_type: str, values: list[Any]) -> Axis:
    if not is_bar and is_numeric(column_type):
        return number_axis(values, from_zero=False)
    if not is_bar and re.fullmatch(r"DATE|TIMESTAMP[\w ]*", column_type):
        return time_axis(values)
    return category_axis(values)


def _pairs_by_series(chart: Json, rows: list[Any]) -> dict[tuple[str, str], list[tuple[Any, Any]]]:
    """A row is x, then its series if there is one, then each y."""
    pairs: dict[tuple[str, str], list[tuple[Any, Any]]] = {}
    for x, *rest in rows:
        for name, value in [rest] if chart["series"] else zip(chart["y"], rest, strict=True):
            pairs.setdefault((repr(name), label_of(name)), []).append((x, value))
    return pairs
