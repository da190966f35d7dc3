"""What each column holds."""

from collections.abc import Sequence
from typing import Any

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
    """Readies the connection for `profile_column`, and says whether it could look at every row."""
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


def profile_column(
    connection: Connection, sample: Sample, at: int, column: Column
) -> tuple[ColumnProfile, int]:
    """Also gives the number of distinct values in the sample."""
    connection.execute(
        f"""CREATE OR REPLACE TEMP TABLE counts AS
            SELECT c{at} AS value, count(*) AS n FROM {SAMPLE} WHERE c{at} IS NOT NULL GROUP BY 1"""
    )
    [[total, filled, finite, estimate, low, high, seen, once]] = fetch(
        connection,
        f"""SELECT total, c{at}.filled, c{at}.finite, c{at}.estimate,
                   {_shown(f"c{at}.low", column)}, {_shown(f"c{at}.high", column)}, seen, once
            FROM {_SUMMARY}, (SELECT count(*) AS seen, count_if(n = 1) AS once FROM counts)""",
        1,
    ).rows
    distinct = seen
    if sample.drawn != "all" and (once or not seen):  # else the sample has likely met every value
        distinct = max(seen, min(estimate, filled))
    # With few values, all are listed, and then they say more than a histogram.
    is_few = distinct <= BINS
    common = fetch(
        connection,
        f"""SELECT {_shown("value", column)}, n FROM counts WHERE {is_few} OR n > {_rare(sample)}
            ORDER BY n DESC, value LIMIT {BINS if is_few else COMMON}""",
        BINS,
    ).rows
    has_histogram = not is_few and low is not None and _position("value", column)
    profile = ColumnProfile(
        name=column.name,
        type=column.type if len(column.type) <= 200 else column.type[:200] + "…",
        null_share=_share(total - filled, total),
        distinct=distinct,
        approximate=sample.drawn != "all",
        non_finite=round((filled - finite) * sample.total / max(total, 1)),
        values=ColumnValues(
            range=None if low is None else (low, high),
            common=[(value, sample.scaled(count)) for value, count in common],
            histogram=_histogram(connection, sample, at, column) if has_histogram else None,
        ),
    )
    return profile, seen


def _histogram(connection: Connection, sample: Sample, at: int, column: Column) -> list[int]:
    value, low, high = (_position(each, column) for each in ("value", f"c{at}.low", f"c{at}.high"))
    step = f"floor({BINS} * (({value} - {low}) / nullif({high} - {low}, 0)))"
    found = connection.execute(
        f"""SELECT least(coalesce({step}, 0), {BINS - 1}), sum(n) FROM counts, {_SUMMARY}
            WHERE value BETWEEN c{at}.low AND c{at}.high GROUP BY 1"""
    ).fetchall()
    counts = dict(found)
    return [sample.scaled(counts.get(each, 0)) for each in range(BINS)]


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
