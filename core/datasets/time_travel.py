"""Listing a dataset's versions, and comparing two of them."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field
from sqlalchemy import bindparam, select
from sqlmodel import col, func

from core.catalog.tables import DatasetFile, DatasetVersion, Run
from core.datasets.difference import Difference, compare
from core.datasets.history import require_history, table_at
from core.datasets.ledger import DESCRIBED
from core.datasets.lookup import require_dataset
from core.datasets.versions import Action
from core.names import Named
from core.operations.definition import Context, read
from core.sql.columns import find_column

VersionNumber = Annotated[int, Field(ge=1, lt=2**63)]

_ROWS_IN_NEW_FILES = (
    select(func.coalesce(func.sum(DESCRIBED["rows"].as_integer()), 0))
    .where(col(DatasetFile.dataset_id) == DatasetVersion.dataset_id)
    .where(col(DatasetFile.added_in) == DatasetVersion.number)
    .scalar_subquery()
)
_BETWEEN: Any = (
    select(
        col(DatasetVersion.number).label("version"),
        col(DatasetVersion.action),
        col(DatasetVersion.rows),
        col(DatasetVersion.written_at),
        col(DatasetVersion.written_by),
        col(DatasetVersion.run_id),
        func.coalesce(Run.rows_written, _ROWS_IN_NEW_FILES).label("rows_added"),
    )
    .outerjoin(Run, col(Run.id) == DatasetVersion.run_id)
    .where(col(DatasetVersion.dataset_id) == bindparam("dataset"))
    .where(col(DatasetVersion.number).between(bindparam("first"), bindparam("last")))
    .order_by(col(DatasetVersion.number))
)


class Page(Named):
    before: VersionNumber | None = Field(None, description="Only versions below this one.")
    limit: int = Field(20, ge=1, le=1000)


class VersionDetails(BaseModel):
    version: int
    action: str
    rows: int
    rows_added: int | None = Field(description="The rows written, also those that were the same.")
    rows_removed: int | None = Field(description="The rows that made way for them.")
    written_at: datetime
    written_by: str
    run_id: int | None


class VersionList(BaseModel):
    versions: list[VersionDetails]
    oldest_version: int
    next_before: int | None = Field(description="`before` for the next page, if there is one.")


@read(chat=True, agents=True)
def list_versions(context: Context, arguments: Page) -> VersionList:
    """A dataset's kept versions, newest first, with who or what wrote each."""
    with context.workspace.catalog.read() as session:
        dataset = require_history(require_dataset(session, arguments.name))
        last = min(dataset.version, arguments.before - 1) if arguments.before else dataset.version
        first = max(dataset.oldest_version, last - arguments.limit + 1)
        span = {"dataset": dataset.id, "first": first - 1, "last": last}
        found = session.connection().execute(_BETWEEN, span).mappings().all()
    versions, rows_before = [], 0
    for row in found:
        if row["version"] >= first:
            removed = rows_before + row["rows_added"] - row["rows"]
            versions.append(_as_users_count(VersionDetails(**row, rows_removed=removed)))
        rows_before = row["rows"]
    return VersionList(
        versions=versions[::-1],
        oldest_version=dataset.oldest_version,
        next_before=first if first > dataset.oldest_version else None,
    )


def _as_users_count(version: VersionDetails) -> VersionDetails:
    """Rows that only moved to another file were neither added nor removed."""
    if version.action == Action.COMPACT:
        version.rows_added = version.rows_removed = 0
    elif version.action == Action.UPSERT and version.run_id is None and version.rows_removed:
        version.rows_added = version.rows_removed = None  # only a run records how many were new
    return version


class TwoVersions(Named):
    from_version: VersionNumber
    to_version: VersionNumber | None = Field(None, description="By default, the current one.")
    keys: list[str] = Field([], description="Columns that identify a row, to show changed rows.")


@read(chat=True, agents=True)
def diff_versions(context: Context, arguments: TwoVersions) -> Difference:
    """How two versions of a dataset differ in columns, rows and totals."""
    workspace = context.workspace
    with workspace.catalog.read() as session:
        dataset = require_dataset(session, arguments.name)
        before = table_at(session, dataset, arguments.from_version)
        after = table_at(session, dataset, arguments.to_version or dataset.version)
    in_both = [column for column in after.columns if column in before.columns]
    keys = [find_column(in_both, key, "in both versions").name for key in arguments.keys]
    with workspace.heavy.connection() as connection:
        return compare(connection, workspace.store, before, after, list(dict.fromkeys(keys)))
