"""What each column holds."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from core.datasets.profiles.sample import SAMPLE, Deadline, Sample
from core.sql.columns import Column, is_exact_number
from core.sql.results import fetch
from core.sql.sandbox import Connection

BINS = 10
COMMON = 5
CHARACTERS = 60
FLOATS = ("FLOAT", "DOUBLE")
_SUMMARY = "summary"
_CELLS_AT_ONCE = 1_000_000


class ColumnValues(BaseModel, frozen=True):
    """All that shows what is in the cells."""

    range: tuple[Any, Any] | None = Field(description="The least and the greatest finite value.")
    common: list[tuple[Any, int]] = Field(description="Values, each with its number of rows.")
    histogram: list[int] | None = Field(description="Rows in ten equal steps across the range.")


class ColumnProfile(BaseModel, frozen=True):
    name: str
    type: str
    null_share: float
    distinct: int
    approximate: bool = Field(description="Whether `distinct` is an estimate.")
    non_finite: int = Field(
        0, description="Rows with NaN or infinity, if any.", exclude_if=lambda count: not count
    )
    values: ColumnValues | None


def is_nested(column: Column) -> bool:
    return column.type.endswith("]") or column.type.startswith(("STRUCT", "MAP"))


def summarize(
    connection: Connection, deadline: Deadline, sample: Sample, columns: Sequence[Column]
) -> bool:
    """Readies the connection for `profile_columns`, and says whether it could look at every row."""
    parts = ["count(*) AS total"]
    for at, column in enumerate(columns):
        cell = f"c{at}"
        finite = f"CASE WHEN isfinite({cell}) THEN {cell} END" if _may_be_infinite(column) else cell
        ranged = "NULL" if is_nested(column) or column.type == "BLOB" else finite
        parts.append(
            f"{{filled: count({cell}), finite: count({finite}), low: min({ranged}), "
            f"high: max({ranged}), estimate: approx_count_distinct({cell})}} AS {cell}"
        )
    create = f"CREATE OR REPLACE TEMP TABLE {_SUMMARY} AS SELECT {', '.join(parts)} FROM"
    if sample.drawn == "random" and deadline.attempt(f"{create} {sample.whole}", share=0.75):
        return True
    connection.execute(f"{create} {SAMPLE}")
    return sample.drawn == "all"


def profile_columns(
    connection: Connection, sample: Sample, columns: Sequence[Column]
) -> list[tuple[ColumnProfile, int]]:
    """Each with its number of distinct values in the sample. Columns of one type are counted
    together, since on a small table it is the statements that take the time."""
    by_type = defaultdict(list)
    for at, column in enumerate(columns):
        by_type[column.type].append(at)
    size = max(1, _CELLS_AT_ONCE // max(sample.rows, 1))
    found: dict[int, tuple[ColumnProfile, int]] = {}
    for places in by_type.values():
        for start in range(0, len(places), size):
            alike = {at: columns[at] for at in places[start : start + size]}
            found |= _profile_alike(connection, sample, alike)
    return [found[at] for at in range(len(columns))]


class _Figures(NamedTuple):
    total: int
    filled: int
    finite: int
    estimate: int
    low: Any
    high: Any
    seen: int
    once: int

    def distinct(self, sample: Sample) -> int:
        if sample.drawn == "all" or (self.seen and not self.once):  # it has likely met every value
            return self.seen
        return max(self.seen, min(self.estimate, self.filled))


def _profile_alike(
    connection: Connection, sample: Sample, columns: dict[int, Column]
) -> dict[int, tuple[ColumnProfile, int]]:
    like = next(iter(columns.values()))
    figures = _count(connection, list(columns), like)
    # With few values, all are listed, and then they say more than a histogram.
    few = [at for at, each in figures.items() if each.distinct(sample) <= BINS]
    common = _common(connection, sample, like, few)
    ranged = [at for at, each in figures.items() if at not in few and each.low is not None]
    histograms = _histograms(connection, sample, like, ranged)
    return {
        at: (
            ColumnProfile(
                name=columns[at].name,
                type=like.type if len(like.type) <= 200 else like.type[:200] + "…",
                null_share=_share(each.total - each.filled, each.total),
                distinct=each.distinct(sample),
                approximate=sample.drawn != "all",
                non_finite=round((each.filled - each.finite) * sample.total / max(each.total, 1)),
                values=ColumnValues(
                    range=None if each.low is None else (each.low, each.high),
                    common=common[at][: BINS if at in few else COMMON],
                    histogram=histograms.get(at),
                ),
            ),
            each.seen,
        )
        for at, each in figures.items()
    }


def _count(connection: Connection, places: list[int], like: Column) -> dict[int, _Figures]:
    """Leaves the tables `counts` and `summaries`, in which `place` is the column's number."""
    stacked = f"unnest({places}) AS place, unnest([{', '.join(f'c{at}' for at in places)}])"
    connection.execute(
        f"""CREATE OR REPLACE TEMP TABLE counts AS
            SELECT place, value, count(*) AS n FROM (SELECT {stacked} AS value FROM {SAMPLE})
            WHERE value IS NOT NULL GROUP BY ALL;
            CREATE OR REPLACE TEMP TABLE summaries AS
            SELECT total, place, own.* FROM (SELECT total, {stacked} AS own FROM {_SUMMARY})"""
    )
    found = fetch(
        connection,
        f"""SELECT place, total, filled, finite, estimate, {_shown("low", like)},
                   {_shown("high", like)}, coalesce(seen, 0), coalesce(once, 0)
            FROM summaries LEFT JOIN (
                SELECT place, count(*) AS seen, count_if(n = 1) AS once FROM counts GROUP BY ALL
            ) USING (place)""",
        len(places),
    )
    return {at: _Figures(*figures) for at, *figures in found.rows}


def _common(
    connection: Connection, sample: Sample, like: Column, few: list[int]
) -> dict[int, list[tuple[Any, int]]]:
    found = fetch(
        connection,
        f"""SELECT place, {_shown("value", like)}, n FROM counts
            WHERE place IN {few} OR n > {_rare(sample)}
            QUALIFY row_number() OVER (PARTITION BY place ORDER BY n DESC, value) <= {BINS}
            ORDER BY n DESC, counts.value""",
        _CELLS_AT_ONCE,
    )
    common = defaultdict(list)
    for at, value, count in found.rows:
        common[at].append((value, sample.scaled(count)))
    return common


def _histograms(
    connection: Connection, sample: Sample, like: Column, places: list[int]
) -> dict[int, list[int]]:
    value, low, high = (_position(each, like) for each in ("value", "low", "high"))
    if not (value and places):
        return {}
    step = f"floor({BINS} * (({value} - {low}) / nullif({high} - {low}, 0)))"
    found = connection.execute(
        f"""SELECT place, least(coalesce({step}, 0), {BINS - 1}), sum(n)
            FROM counts JOIN summaries USING (place)
            WHERE place IN {places} AND value BETWEEN low AND high GROUP BY ALL"""
    ).fetchall()
    counts = {(at, step): sample.scaled(count) for at, step, count in found}
    return {at: [counts.get((at, step), 0) for step in range(BINS)] for at in places}


def _rare(sample: Sample) -> int:
    """A few meetings in a sample are chance, and would be scaled up to thousands."""
    return 1 if sample.drawn == "all" else 10


def _is_moment(column: Column) -> bool:
    return column.type.startswith(("DATE", "TIMESTAMP")) and not is_nested(column)


def _may_be_infinite(column: Column) -> bool:
    return column.type in FLOATS or _is_moment(column)


def _position(value: str, column: Column) -> str | None:
    """The value on a line. It is halved, so that no difference between two overflows."""
    if _is_moment(column):
        return f"epoch({value})"
    is_number = column.type in FLOATS or (is_exact_number(column.type) and not is_nested(column))
    return f"CAST({value} AS DOUBLE) / 2" if is_number else None


def _shown(value: str, column: Column) -> str:
    if not (column.type in ("VARCHAR", "BLOB") or is_nested(column)):
        return value
    text = f"CAST({value} AS VARCHAR)"
    return f"left({text}, {CHARACTERS}) || if(length({text}) > {CHARACTERS}, '…', '')"


def _share(part: int, whole: int) -> float:
    """Short, yet never 0 or 1 unless it is exactly that."""
    if part in (0, whole):
        return float(part > 0)
    return min(float(f"{part / whole:.3g}"), 0.999)
