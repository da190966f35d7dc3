"""Deleting a dataset and bringing it back. It keeps its id and its versions in between."""

from sqlmodel import col, or_

from core.alerts.log import AlertKind, close_alert
from core.catalog.database import Transaction
from core.catalog.tables import Dataset, now
from core.datasets.lookup import DatasetNotFound, find_dataset
from core.errors import NameTaken
from core.events import Topic
from core.pipelines.graph import require_unused
from core.timetable import Timetable

RESTORABLE = (
    col(Dataset.deleted_at).is_not(None),
    or_(Dataset.oldest_version <= Dataset.version, Dataset.oldest_version == 1),
)


def remove(transaction: Transaction, dataset: Dataset) -> None:
    """Refused while a pipeline uses the dataset, so change the pipelines first."""
    require_unused(transaction, dataset.name)
    dataset.deleted_at, dataset.update_due_at, dataset.overdue_since = now(), None, None
    close_alert(transaction, AlertKind.OVERDUE, dataset.name)
    transaction.announce(Topic.WORKSPACE_CHANGED)


def bring_back(transaction: Transaction, dataset: Dataset, name: str) -> None:
    """Refused if the name is taken, or if retention has ended."""
    if is_purged(dataset):
        raise DatasetNotFound(f"`{dataset.name}` was deleted too long ago to be restored.")
    require_free_name(find_dataset(transaction, name))
    dataset.name, dataset.deleted_at = name, None
    if dataset.update_by:
        dataset.update_due_at = Timetable.model_validate(dataset.update_by).next_after(now())
        transaction.announce(Topic.TIMERS_CHANGED)
    transaction.announce(Topic.WORKSPACE_CHANGED)


def require_free_name(existing: Dataset | None) -> None:
    if existing:
        raise NameTaken(
            f"There is another dataset `{existing.name}` now.",
            hint="Restore the deleted one under another name, or delete this one first.",
        )


def is_purged(dataset: Dataset) -> bool:
    """Whether retention has removed all of a deleted dataset. Its row stays, for what names it."""
    return dataset.oldest_version > max(dataset.version, 1)
