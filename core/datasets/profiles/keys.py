"""The smallest sets of columns whose values tell all rows apart."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from math import prod

from core.datasets.profiles.columns import FLOATS, ColumnProfile, is_nested
from core.datasets.profiles.sample import SAMPLE, Deadline, Sample
from core.sql.columns import Column

MAX_KEYS = 3
MAX_KEY_COLUMNS = 3
_COMBINED_COLUMNS = 10
_SCREENED_ROWS = 20_000

Key = tuple[int, ...]


def could_identify(column: Column, profile: ColumnProfile) -> bool:
    """Amounts and measurements are unique only by chance."""
    is_fraction = column.type.startswith("DECIMAL") and not column.type.endswith(",0)")
    is_measure = is_fraction or column.type in FLOATS
    return not (is_measure or is_nested(column) or profile.null_share) and profile.distinct > 1


def find_keys(
    deadline: Deadline, sample: Sample, distinct: Mapping[int, int]
) -> tuple[list[Key], bool]:
    """`distinct` has each candidate's number of values in the sample. Also says whether the search
    was finished in time. Every key given was checked on all rows."""
    keys: list[Key] = []
    for size in range(1, MAX_KEY_COLUMNS + 1):
        columns = list(distinct)[: None if size == 1 else _COMBINED_COLUMNS]
        possible = [
            key
            for key in combinations(columns, size)
            if prod(distinct[at] for at in key) >= sample.rows
        ]
        # Repeats often lie side by side, where a random sample does not meet them.
        screens = [f"(FROM {sample.whole} LIMIT {_SCREENED_ROWS})"]
        for rows in screens if sample.drawn == "all" else [*screens, SAMPLE]:
            passed = _unique_in(deadline, rows, possible)
            if passed is None:
                return keys, False
            possible = passed
        for key in possible:
            is_key = (size == 1 and sample.drawn == "all") or _is_unique(deadline, sample, key)
            if is_key is None:
                return keys, False
            keys += [key] * is_key
            # On a large table, each further key would cost another scan.
            if len(keys) == (MAX_KEYS if sample.drawn == "all" else 1):
                break
        if keys:
            break
    return keys, True


def _unique_in(deadline: Deadline, rows: str, keys: Sequence[Key]) -> list[Key] | None:
    if not keys:
        return []
    tests = ", ".join(f"count(DISTINCT hash({_cells(key)})) = count(*)" for key in keys)
    found = deadline.attempt(f"SELECT {tests} FROM {rows}")
    return found and [key for key, passed in zip(keys, found[0], strict=True) if passed]


def _is_unique(deadline: Deadline, sample: Sample, key: Key) -> bool | None:
    """Values that only rise are distinct, and so are those whose hashes are. Both are quicker to
    show than by grouping."""
    rows = SAMPLE if sample.drawn == "all" else sample.whole
    has_null = " OR ".join(f"c{at} IS NULL" for at in key)
    for value, fault in (
        (f"row({_cells(key)})", "value <= lag(value) OVER ()"),
        (f"hash({_cells(key)})", "value = lag(value) OVER (ORDER BY value)"),
    ):
        faults = deadline.attempt(
            f"""SELECT 1 FROM (SELECT {value} AS value, {has_null} AS has_null FROM {rows})
                QUALIFY has_null OR {fault} LIMIT 1"""
        )
        if not faults:
            return None if faults is None else True
    return False


def _cells(key: Key) -> str:
    return ", ".join(f"c{at}" for at in key)
