"""A dataset's earlier versions, and making one of them current again."""

from typing import Any

from sqlmodel import Session, col, select

from core.catalog.database import Transaction
from core.catalog.tables import Dataset, DatasetKind, DatasetVersion
from core.datasets.ledger import files_at, net_change
from core.datasets.lookup import layout_of
from core.datasets.table import Table, Write
from core.datasets.versions import Action, publish
from core.errors import Refusal
from core.pipelines.graph import DatasetNotMaterialized
from core.pipelines.triggers import start_triggered_runs
from core.restricted.access import require_readable
from core.sql.columns import Column


class VersionNotKept(Refusal):
    """The dataset never had that version, or retention has removed it."""

    status = 404


def require_history(dataset: Dataset) -> Dataset:
    if dataset.kind != DatasetKind.MATERIALIZED:
        raise DatasetNotMaterialized(
            f"`{dataset.name}` is {dataset.kind}: it is read in place, and has no versions."
        )
    return dataset


def table_at(session: Session, dataset: Dataset, number: int) -> Table:
    require_readable(require_history(dataset))
    if not dataset.oldest_version <= number <= dataset.version:
        raise VersionNotKept(
            f"`{dataset.name}` keeps versions {dataset.oldest_version} to {dataset.version}, "
            f"not {number}."
        )
    layout = layout_of(dataset)
    if number < dataset.schema_version:
        stored = stored_layout(session, dataset, number)
        columns = tuple(Column(**each) for each in stored["columns"])
        layout = Table(columns, tuple(stored["partition_by"]))
    return layout.holding(files_at(session, dataset.id, number))


def stored_layout(session: Session, dataset: Dataset, number: int) -> dict[str, Any]:
    layout = session.exec(
        select(DatasetVersion.layout)
        .where(DatasetVersion.dataset_id == dataset.id, DatasetVersion.number <= number)
        .where(col(DatasetVersion.layout).is_not(None))
        .order_by(col(DatasetVersion.number).desc())
        .limit(1)
    ).one()
    assert layout is not None
    return dict(layout)


def write_back_to(session: Session, dataset: Dataset, number: int) -> Write:
    """The write that gives the dataset that version's rows. It lists files, and copies none."""
    write = Write.between(
        table_at(session, dataset, dataset.version), table_at(session, dataset, number)
    )
    if number < dataset.schema_version:
        return write
    # A partition that was only compacted stays as it is, so that nothing runs for it.
    since = net_change(session, dataset.id, number, dataset.version)
    changed = {file.partition for file in (*since.added, *since.removed)}
    return Write(
        write.added.holding(file for file in write.added.files if file.partition in changed),
        tuple(file for file in write.removed if file.partition in changed),
    )


def publish_version_again(transaction: Transaction, dataset: Dataset, number: int) -> Write:
    write = write_back_to(transaction, dataset, number)
    where_they_were = {name: name for name in write.added.file_names}
    publish(transaction, dataset, write, Action.RESTORE, in_place_of=where_they_were)
    return write


def restore(transaction: Transaction, dataset: Dataset, number: int) -> None:
    write = publish_version_again(transaction, dataset, number)
    start_triggered_runs(transaction, dataset, write.partitions)
