"""Whether a result's columns fit the dataset that it is written to."""

from dataclasses import replace
from typing import Literal

from core.datasets.table import Table
from core.errors import Refusal, listed
from core.sql.columns import Column, fold

SchemaChange = Literal["fail", "replace", "add_columns"]


class SchemaMismatch(Refusal):
    """A result's columns or partitioning differ from those of its destination."""


def fit(result: Table, current: Table | None, on_change: SchemaChange) -> Table:
    """The dataset's layout after the write. Columns match by name, and keep their spelling."""
    if current is None or on_change == "replace":
        return result.holding([])
    known = {fold(column.name) for column in current.columns}
    new = tuple(column for column in result.columns if fold(column.name) not in known)
    found = differences(
        replace(result, partition_by=result.partition_by or current.partition_by), current
    )
    if not found and (not new or on_change == "add_columns"):
        return Table(current.columns + new, current.partition_by)
    raise _mismatch(new, found)


def differences(result: Table, current: Table) -> list[str]:
    """What the dataset has that the result does not keep."""
    types = {fold(column.name): column.type for column in result.columns}
    found = [
        f"`{column.name}` is {f'{kind}, not {column.type}' if kind else 'missing'}"
        for column in current.columns
        if (kind := types.get(fold(column.name))) != column.type
    ]
    if set(map(fold, result.partition_by)) != set(map(fold, current.partition_by)):
        after, before = (
            listed(each.partition_by) if each.partition_by else "nothing"
            for each in (result, current)
        )
        found.append(f"it is partitioned by {after}, not by {before}")
    return found


def _mismatch(new: tuple[Column, ...], others: list[str]) -> SchemaMismatch:
    ways = ["`replace` (with a full overwrite) to take the new columns"]
    if not others:
        ways.insert(0, "`add_columns` to add them, as NULL in the old rows")
    said = [*(f"`{column.name}` is new" for column in new), *others]
    return SchemaMismatch(
        f"The result does not fit the destination: {'; '.join(said)}.",
        hint="Change the SQL, or set the destination's `on_schema_change` to "
        f"{', or to '.join(ways)}.",
    )
