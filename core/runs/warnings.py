"""The usual signs of a mistake in a result."""

from collections.abc import Iterable

from core.datasets.table import Table, Write
from core.errors import Problem


def data_warnings(
    is_empty: bool, null_columns: Iterable[str], rows_before: int, rows_after: int
) -> dict[str, Problem]:
    """Keyed by what is warned of, so that a later run can tell which ones a card showed."""
    warnings = {}
    if is_empty:
        warnings["empty"] = Problem(code="EMPTY_RESULT", message="The result has no rows.")
    for name in () if is_empty else null_columns:
        warnings[f"null {name}"] = Problem(
            code="ALL_NULL_COLUMN", message=f"`{name}` is NULL in every row."
        )
    if rows_after * 2 < rows_before:
        warnings["shrinks"] = Problem(
            code="MOST_ROWS_REMOVED",
            message=f"The destination shrinks from {rows_before:,} rows to {rows_after:,}.",
        )
    return warnings


def write_warnings(result: Table, write: Write, current: Table | None) -> dict[str, Problem]:
    """The files' descriptions tell all of this, so no row is read."""
    null_columns = (
        column.name
        for column in result.columns
        if all(column.name in file.null_columns for file in result.files)
    )
    before, after = (current.rows, write.applied_to(current).rows) if current else (0, 0)
    return data_warnings(not result.rows, null_columns, before, after)
