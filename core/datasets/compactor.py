"""The thread that compacts datasets as they are written. It sleeps until one is."""

import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import timedelta

from sqlmodel import Session, col, select

from core.catalog.tables import Dataset, DatasetKind, Pipeline, Run, now
from core.datasets.compaction import (
    MERGE_BYTES,
    MERGE_FILES,
    Group,
    merged,
    tiered_groups,
    worn_files,
)
from core.datasets.loading.turns import turn_at
from core.datasets.lookup import ALL_DATASETS, Published, find_dataset
from core.events import Event, Topic
from core.operations.basis import Stale, check_basis, on_schema
from core.outages import log_failure
from core.runs.queue import ACTIVE
from core.sources.syncs.tables import is_changed_by_key
from core.sql.errors import Cancelled
from core.sql.sandbox import Cancellation
from core.workspace import Workspace

# A compaction takes a version number, so a young dataset is left to count only its writes.
FIRST_VERSION = 250
PAUSE_SECONDS = 2.0
_CHEAP_TO_REPEAT = timedelta(seconds=1)

log = logging.getLogger(__name__)


@contextmanager
def compacting(workspace: Workspace) -> Iterator[None]:
    woken, lock, stop = threading.Event(), threading.Lock(), Cancellation()
    waiting: set[str] = set()

    def look_at(name: str) -> None:
        with lock:
            waiting.add(name)
            woken.set()

    def notice(event: Event) -> None:
        is_young = isinstance(event.detail, Published) and event.detail.version < FIRST_VERSION
        if event.topic == Topic.DATASET_WRITTEN and not is_young:
            look_at(str(event.subject))

    def work() -> None:
        with stop.applied(), suppress(Cancelled):
            while woken.wait() and not stop.requested.wait(PAUSE_SECONDS):
                with lock:
                    due = sorted(waiting)
                    waiting.clear()
                    woken.clear()
                for name in due:
                    if _gave_way(workspace, name):
                        look_at(name)
                if stop.requested.is_set():
                    return

    def end() -> None:
        stop.cancel()
        woken.set()

    with workspace.catalog.read() as session:
        for dataset in session.exec(ALL_DATASETS.where(Dataset.version >= FIRST_VERSION)):
            look_at(dataset.name)
    with workspace.events.served_by("compactor", notice, work, end):
        yield


def _gave_way(workspace: Workspace, name: str) -> bool:
    """It looks at the version, since another server's event does not say which it wrote."""
    try:
        with workspace.catalog.read() as session:
            dataset = find_dataset(session, name)
        if dataset and dataset.version >= FIRST_VERSION:
            return not compact_some(workspace, dataset.id)
    except Cancelled:
        raise
    except Exception as error:
        log_failure(log, "A compaction failed. The next write will try again", error)
    return False


def compact_some(workspace: Workspace, dataset_id: int) -> bool:
    """One commit's worth. False if it had to give way, and should be tried again."""
    with workspace.catalog.read() as session:
        name = session.get_one(Dataset, dataset_id).name
        # Steady changes by key would replace some of the files during every attempt.
        takes_turn = is_changed_by_key(session, name)
    with turn_at(workspace, name) if takes_turn else nullcontext():
        return _compact(workspace, dataset_id)


def _compact(workspace: Workspace, dataset_id: int) -> bool:
    with workspace.catalog.read() as session:
        dataset = session.get_one(Dataset, dataset_id)
        must_wait = _would_set_back_a_run(session, dataset)
    if dataset.deleted_at or dataset.kind != DatasetKind.MATERIALIZED:
        return True
    table = workspace.snapshots.table(dataset)
    groups = list(_one_commit_of(tiered_groups(table.files)))
    groups = groups or list(_one_commit_of(worn_files(table.files)))
    if not groups or must_wait:
        return not groups
    compact = merged(workspace, dataset.name, table, groups)
    try:
        with workspace.catalog.write() as transaction:
            check_basis(transaction, [on_schema(dataset)])
            if _would_set_back_a_run(transaction, dataset):
                raise Stale
            compact.apply(transaction)
    except Stale:
        workspace.store.discard(compact.kept_files())
        return False
    return True


def _one_commit_of(groups: Iterable[Group]) -> Iterator[Group]:
    """The commit's own announcement brings the thread back for the rest."""
    files = size = 0
    for group in groups:
        yield group
        files, size = files + len(group), size + sum(file.size for file in group)
        if files >= MERGE_FILES or size >= MERGE_BYTES:
            return


def _would_set_back_a_run(session: Session, dataset: Dataset) -> bool:
    """A run whose destination moves is computed again. A busy pipeline always has one under way,
    so that is allowed, but only once for a run, and only for one that has just begun."""
    run = session.exec(
        select(Run)
        .join(Pipeline)
        .where(Pipeline.produces == dataset.name, col(Run.state).in_(ACTIVE))
    ).first()
    if run is None or run.started_at is None:
        return False
    return run.attempt > 1 or now() - run.started_at > _CHEAP_TO_REPEAT
