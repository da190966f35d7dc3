"""The usual signs of a mistake that a write shows from its files' descriptions alone."""

from core.datasets.table import Table, Write
from core.errors import Problem


def data_warnings(result: Table, write: Write, current: Table | None) -> dict[str, Problem]:
    """Keyed by what is warned of, so that a later run can tell which ones a card showed."""
    warnings = {}
    if not result.rows:
        warnings["empty"] = Problem(code="EMPTY_RESULT", message="The result has no rows.")
    for column in result.columns if result.rows else ():
        if all(column.name in file.null_columns for file in result.files):
            warnings[f"null {column.name}"] = Problem(
                code="ALL_NULL_COLUMN", message=f"`{column.name}` is NULL in every row."
            )
    if current:
        after = write.applied_to(current).rows
        if after * 2 < current.rows:
            warnings["shrinks"] = Problem(
                code="MOST_ROWS_REMOVED",
                message=f"The destination shrinks from {current.rows:,} rows to {after:,}.",
            )
    return warnings
