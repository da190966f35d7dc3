"""A dataset's earlier versions, and making one of them current again."""

from sqlmodel import Session, col, or_, select

from core.catalog.database import Transaction
from core.catalog.tables import Dataset, DatasetFile, DatasetVersion
from core.datasets.table import DataFile, Table, Write
from core.datasets.versions import Action, publish
from core.errors import Refusal
from core.pipelines.triggers import start_triggered_runs
from core.sql.columns import Column


class VersionNotKept(Refusal):
    """The dataset never had that version, or retention has removed it."""

    status = 404


def table_at(session: Session, dataset: Dataset, number: int) -> Table:
    if not dataset.oldest_version <= number <= dataset.version:
        raise VersionNotKept(
            f"`{dataset.name}` keeps versions {dataset.oldest_version} to {dataset.version}, "
            f"not {number}."
        )
    layout = session.exec(
        select(DatasetVersion.layout)
        .where(DatasetVersion.dataset_id == dataset.id, DatasetVersion.number <= number)
        .where(col(DatasetVersion.layout).is_not(None))
        .order_by(col(DatasetVersion.number).desc())
    ).first()
    assert layout is not None
    files = session.exec(
        select(DatasetFile.description)
        .where(DatasetFile.dataset_id == dataset.id, DatasetFile.added_in <= number)
        .where(or_(col(DatasetFile.removed_in).is_(None), col(DatasetFile.removed_in) > number))
        .order_by(col(DatasetFile.added_in), col(DatasetFile.id))
    )
    return Table(
        tuple(Column(**each) for each in layout["columns"]),
        tuple(layout["partition_by"]),
        tuple(map(DataFile.model_validate_json, files)),
    )


def publish_version_again(transaction: Transaction, dataset: Dataset, number: int) -> Write:
    """The next version lists the same files as that one, so nothing is copied."""
    current = table_at(transaction, dataset, dataset.version)
    write = Write.between(current, table_at(transaction, dataset, number))
    publish(transaction, dataset, write, Action.RESTORE)
    return write


def restore(transaction: Transaction, dataset: Dataset, number: int) -> None:
    write = publish_version_again(transaction, dataset, number)
    start_triggered_runs(transaction, dataset, write.partitions)
