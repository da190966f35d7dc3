"""Whether a result's columns fit the dataset that it is written to."""

from typing import Literal

from core.datasets.table import Table
from core.errors import Refusal, listed
from core.sql.columns import Column, fold

SchemaChange = Literal["fail", "replace", "add_columns"]


class SchemaMismatch(Refusal):
    """A result's columns or partitioning differ from those of its destination."""


def fit(result: Table, current: Table | None, on_change: SchemaChange) -> Table:
    """The dataset's layout after the write. Columns match by name, and keep their spelling."""
    if current is None:
        return result.holding([])
    theirs = {fold(column.name): column for column in current.columns}
    ours = {fold(column.name): column for column in result.columns}
    new = tuple(column for name, column in ours.items() if name not in theirs)
    differences = [
        *(f"`{column.name}` is missing" for name, column in theirs.items() if name not in ours),
        *(
            f"`{column.name}` is {ours[name].type}, not {column.type}"
            for name, column in theirs.items()
            if name in ours and ours[name].type != column.type
        ),
    ]
    partitioning = result.partition_by
    if partitioning and set(map(fold, partitioning)) != set(map(fold, current.partition_by)):
        before = listed(current.partition_by) if current.partition_by else "nothing"
        differences.append(f"it is partitioned by {listed(partitioning)}, not by {before}")
    if on_change == "replace":
        kept = tuple(ours[fold(name)].name for name in current.partition_by if fold(name) in ours)
        return Table(result.columns, partitioning or kept)
    if not differences and (not new or on_change == "add_columns"):
        return Table(current.columns + new, current.partition_by)
    raise _mismatch(new, differences)


def _mismatch(new: tuple[Column, ...], differences: list[str]) -> SchemaMismatch:
    ways = ["`replace` (with a full overwrite) to take the new columns"]
    if not differences:
        ways.insert(0, "`add_columns` to add them, as NULL in the old rows")
    said = [*(f"`{column.name}` is new" for column in new), *differences]
    return SchemaMismatch(
        f"The result does not fit the destination: {'; '.join(said)}.",
        hint="Change the SQL, or set the destination's `on_schema_change` to "
        f"{', or to '.join(ways)}.",
    )
