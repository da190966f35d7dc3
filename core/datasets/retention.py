"""Taking old versions and long-deleted datasets out of the catalog. The sweep takes their files."""

import time
from collections import defaultdict
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from sqlmodel import Session, String, and_, cast, col, delete, func, or_, select, update

from core.apps.queue import WORKING
from core.catalog.database import Transaction
from core.catalog.tables import (
    CARD_LIFETIME,
    AuditEntry,
    Cursor,
    Dataset,
    DatasetFile,
    DatasetVersion,
    FilePart,
    Proposal,
    ProposalState,
    Run,
)
from core.datasets.history import stored_layout
from core.datasets.ledger import written_between
from core.datasets.loading.tables import LoadedContent
from core.datasets.trash import RESTORABLE
from core.events import Topic
from core.pipelines.cursors import VOID
from core.runs.queue import ACTIVE
from core.undo.standing import Reversal

VERSIONS_PER_STEP = 1000
_STEP_SECONDS = 0.05
# A reader finds a dataset, and then its files. That version must outlast the moment between.
_SHORTEST_HISTORY = timedelta(minutes=1)


def pending_cards(moment: datetime) -> list[Any]:
    return [Proposal.state == ProposalState.PENDING, Proposal.expires_at > moment]


class Retention:
    """What may go at one moment. Use it within one transaction, so that no new need is missed."""

    def __init__(self, transaction: Transaction, moment: datetime, history: timedelta) -> None:
        self._transaction = transaction
        self._cutoff = moment - max(history, _SHORTEST_HISTORY)
        # A run reads the versions that were current when it started. A queued one has none yet.
        under_way = select(func.min(Run.started_at)).where(col(Run.state).in_((*ACTIVE, *WORKING)))
        self._cutoff = min(self._cutoff, transaction.exec(under_way).one() or self._cutoff)
        self._on_cards: dict[int, list[int]] = defaultdict(list)
        for kept in transaction.exec(select(Proposal.kept_versions).where(*pending_cards(moment))):
            for dataset_id, number in kept or ():
                self._on_cards[dataset_id].append(number)
        self._undoable_since = moment - history - CARD_LIFETIME

    def step(self) -> set[str] | None:
        """Removes some, and gives the files that nothing lists any more. None once it is done."""
        released, stop_at = [], time.monotonic() + _STEP_SECONDS
        for dataset in self._candidates():
            expired = dataset.deleted_at is not None and dataset.deleted_at < self._cutoff
            if (oldest := self._oldest_to_keep(dataset)) > dataset.oldest_version:
                released.append(self._trim(dataset, oldest))
            elif expired and dataset.id not in self._on_cards:
                released.append(self._purge(dataset))
            if released and time.monotonic() > stop_at:
                break
        return set().union(*released) if released else None

    @cached_property
    def _undo_cursors(self) -> dict[int, list[tuple[str, int]]]:
        return _cursors_for_undo(self._transaction, self._undoable_since)

    def _candidates(self) -> list[Dataset]:
        replaced = select(DatasetVersion.number).where(
            DatasetVersion.dataset_id == Dataset.id,
            DatasetVersion.number == Dataset.oldest_version + 1,
            DatasetVersion.written_at < self._cutoff,
        )
        deleted = and_(*RESTORABLE, col(Dataset.deleted_at) < self._cutoff)
        return list(self._transaction.exec(select(Dataset).where(or_(replaced.exists(), deleted))))

    def _oldest_to_keep(self, dataset: Dataset) -> int:
        furthest = dataset.oldest_version + VERSIONS_PER_STEP
        oldest = min(furthest, dataset.version, *self._on_cards.get(dataset.id, ()))
        first_recent = select(func.min(DatasetVersion.number)).where(
            DatasetVersion.dataset_id == dataset.id,
            col(DatasetVersion.number).between(dataset.oldest_version + 1, oldest),
            DatasetVersion.written_at >= self._cutoff,
        )
        if recent := self._transaction.exec(first_recent).one():
            oldest = recent - 1
        return min([oldest, *(unread - 1 for unread in self._unread_writes(dataset, oldest))])

    def _unread_writes(self, dataset: Dataset, last: int) -> list[int]:
        """A cursor needs the writes after it to its own partition, so an idle one needs none."""
        ours = select(Cursor.partition, Cursor.version).where(Cursor.dataset_id == dataset.id)
        read_up_to: dict[str, int] = {}
        for partition, version in (*self._transaction.exec(ours), *self._undo_cursors[dataset.id]):
            if version != VOID:
                read_up_to[partition] = min(version, read_up_to.get(partition, version))
        steps: tuple[Any, ...] = (DatasetFile.added_in, DatasetFile.removed_in)
        return [
            number
            for step in (steps if read_up_to else ())
            for partition, number in self._transaction.exec(
                select(DatasetFile.partition, step).where(
                    *written_between(step, dataset.id, dataset.oldest_version, last)
                )
            )
            if number > read_up_to.get(partition, number)
        ]

    def _trim(self, dataset: Dataset, oldest: int) -> set[str]:
        ours = col(DatasetVersion.dataset_id) == dataset.id
        self._transaction.exec(
            update(DatasetVersion)
            .where(ours, col(DatasetVersion.number) == oldest)
            .values(layout=stored_layout(self._transaction, dataset, oldest))
        )
        # The one before the oldest stays for its row count, from which the oldest's change follows.
        self._transaction.exec(
            delete(DatasetVersion).where(ours, col(DatasetVersion.number) < oldest - 1)
        )
        dataset.oldest_version = oldest
        return self._unlist(dataset, col(DatasetFile.removed_in) <= oldest)

    def _purge(self, dataset: Dataset) -> set[str]:
        for table in (DatasetVersion, Cursor, LoadedContent):
            self._transaction.exec(delete(table).where(col(table.dataset_id) == dataset.id))
        dataset.oldest_version = max(dataset.version, 1) + 1
        self._transaction.announce(Topic.WORKSPACE_CHANGED)
        return self._unlist(dataset)

    def _unlist(self, dataset: Dataset, *which: Any) -> set[str]:
        """After a restore, other rows may list the same file."""
        going = (col(DatasetFile.dataset_id) == dataset.id, *which)
        parts = self._transaction.exec(select(FilePart.name).join(DatasetFile).where(*going)).all()
        removal = delete(DatasetFile).where(*going).returning(col(DatasetFile.name))
        names = self._transaction.connection().execute(removal).scalars()
        return unlisted(self._transaction, [*names, *set(parts)])


def unlisted(session: Session, names: list[str]) -> set[str]:
    found = set(names)
    for start in range(0, len(names), 1000):
        for name in (col(DatasetFile.name), col(FilePart.name)):
            listed = select(name).where(name.in_(names[start : start + 1000])).distinct()
            found.difference_update(session.exec(listed))
    return found


def _cursors_for_undo(session: Session, since: datetime) -> dict[int, list[tuple[str, int]]]:
    """By dataset. An undo puts a pipeline's cursors back, and it then reads those rows again."""
    undoable = select(AuditEntry.reversal).where(
        AuditEntry.at >= since, cast(AuditEntry.reversal, String).contains('"cursors"')
    )
    cursors = defaultdict(list)
    for stored in session.exec(undoable):
        for pipeline in filter(None, Reversal.model_validate(stored).before.pipelines.values()):
            for dataset_id, partition, version in pipeline.cursors:
                cursors[dataset_id].append((partition, version))
    return cursors
