"""A query's result as a chart, checked against the rows that it really gives."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from core.datasets.query import Sql, query
from core.errors import Refusal
from core.names import Strict
from core.operations.definition import Context, read
from core.sql.columns import Column, find_column, is_exact_number
from core.sql.results import Rows

MAX_POINTS = 1000
MAX_BARS = 100
MAX_SERIES = 12
MAX_LABEL_CHARACTERS = 100
_NOT_FINITE = ("nan", "inf", "-inf")


class InvalidChart(Refusal):
    """The query's result cannot be drawn as the chart that was asked for."""


class Chart(BaseModel):
    kind: Literal["bar", "line", "scatter"]
    x: str = Field(description="A column of the result.")
    y: Annotated[list[str], BeforeValidator(lambda y: [y] if isinstance(y, str) else y)] = Field(
        min_length=1, max_length=4, description="Its numeric columns to draw."
    )
    series: str | None = Field(None, description="A column that splits one y into groups.")
    title: str | None = Field(None, max_length=200)


class ChartRequest(Strict, Chart):
    sql: str


class Charted(Rows):
    chart: Chart


@read(chat=True, agents=False)
def show_chart(context: Context, arguments: ChartRequest) -> Charted:
    """Draw a SELECT's result for the person. Aggregate to at most 1,000 rows, and ORDER BY."""
    found: Rows = query.function(context, Sql(sql=arguments.sql, limit=MAX_POINTS))
    if found.truncated:
        raise InvalidChart(
            f"A chart takes up to {MAX_POINTS:,} rows.", hint="Aggregate, filter or sample."
        )
    x = find_column(found.columns, arguments.x, "for x")
    ys = [find_column(found.columns, name, "for y") for name in arguments.y]
    series = (
        [find_column(found.columns, arguments.series, "for series")] if arguments.series else []
    )
    columns = [x, *series, *ys]
    if len(set(columns)) < len(columns):
        raise InvalidChart("x, y and series must be different columns.")
    places = [found.columns.index(column) for column in columns]
    rows = [[row[place] for place in places] for row in found.rows]
    chart = Chart(
        kind=arguments.kind,
        x=x.name,
        y=[column.name for column in ys],
        series=series[0].name if series else None,
        title=arguments.title,
    )
    _check_types(chart, x, ys)
    _check_points(chart, rows)
    return Charted(columns=columns, rows=rows, chart=chart)


def _is_number(column: Column) -> bool:
    approximate_or_huge = column.type in ("DOUBLE", "FLOAT", "HUGEINT", "UHUGEINT")
    return approximate_or_huge or (is_exact_number(column.type) and column.type[-1] != "]")


def _check_types(chart: Chart, x: Column, ys: list[Column]) -> None:
    if chart.series and len(ys) > 1:
        raise InvalidChart("A chart with series takes one y column.")
    on_a_scale = chart.kind == "scatter" and not x.type.startswith(("DATE", "TIMESTAMP"))
    for column in [x, *ys] if on_a_scale else ys:
        if not _is_number(column):
            raise InvalidChart(f"`{column.name}` is {column.type}, and must be a number.")


def _check_points(chart: Chart, rows: list[list[Any]]) -> None:
    labels = [tuple(map(str, row[: -len(chart.y)])) for row in rows]
    values = [value for row in rows for value in row[-len(chart.y) :]]
    if all(value is None for value in values):
        raise InvalidChart("The query gives no values to draw.")
    if any(value in _NOT_FINITE for value in values):
        raise InvalidChart("A y value is infinite or not a number.", hint="Filter with isfinite().")
    if any(len("".join(label)) > MAX_LABEL_CHARACTERS for label in labels):
        raise InvalidChart(f"A point's labels may have up to {MAX_LABEL_CHARACTERS} characters.")
    if chart.kind != "scatter" and len(set(labels)) < len(labels):
        raise InvalidChart(
            f"Several rows have the same `{chart.x}`.",
            hint="Aggregate them, or name the column that tells them apart as series.",
        )
    if chart.kind == "bar" and len({label[0] for label in labels}) > MAX_BARS:
        raise InvalidChart(
            f"A bar chart takes up to {MAX_BARS} values of x.", hint="Keep the top, or use a line."
        )
    if len({label[1:] for label in labels}) > MAX_SERIES:
        raise InvalidChart(
            f"A chart takes up to {MAX_SERIES} series.", hint="Group the small ones as one."
        )
