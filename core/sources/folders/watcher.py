"""The thread that looks into watched folders. It polls, since shares send no change events."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from sqlmodel import Session, col, select

from core.catalog.tables import now
from core.datasets.lookup import find_dataset
from core.errors import Problem, Refusal
from core.events import Topic
from core.sources.folders.alerts import FOLDER, report
from core.sources.folders.arrival import Arrival
from core.sources.folders.listing import Listed, list_files
from core.sources.folders.tables import FileProcessor, FileState, ProcessedFile
from core.sql.sandbox import Cancellation
from core.timer import timer
from core.workspace import Workspace

_LONGEST_PAUSE_SECONDS = 5
_TURN_SECONDS = 2  # after which a backlog lets the other processors go first


@contextmanager
def watching_folders(workspace: Workspace) -> Iterator[None]:
    watcher = _Watcher(workspace)
    with timer(workspace.events, watcher.look):
        try:
            yield
        finally:
            watcher.stopping.cancel()


def waiting_files(session: Session, processor: FileProcessor, files: list[Listed]) -> list[Listed]:
    """Those that are new, changed or to be retried, in the order in which they will load."""
    settled = select(ProcessedFile.name, ProcessedFile.stamp).where(
        ProcessedFile.processor_id == processor.id, ProcessedFile.state != FileState.RETRYING
    )
    stamps = dict(session.exec(settled).all())
    dataset = find_dataset(session, processor.dataset)
    options = ((dataset and dataset.loading) or {}) | processor.options
    return sorted(
        (file for file in files if stamps.get(file.name) != file.stamp),
        key=lambda file: file.place_in_line(options.get("date_order")),
    )


class _Watcher:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.stopping = Cancellation()
        # Judged by this clock, because a file's own time may be another machine's, or copied.
        self._first_seen: dict[int, dict[Listed, float]] = {}

    def look(self, _: datetime) -> datetime | None:
        with self._workspace.catalog.read() as session:
            processors = session.exec(select(FileProcessor).where(col(FileProcessor.enabled))).all()
        self._first_seen = {each.id: self._first_seen.get(each.id, {}) for each in processors}
        with self.stopping.applied():
            pauses = [self._take_turn(each) for each in processors]
        return now() + timedelta(seconds=min(pauses)) if pauses else None

    def _take_turn(self, processor: FileProcessor) -> float:
        """Gives the seconds until its next."""
        files = self._list(processor)
        with self._workspace.catalog.read() as session:
            waiting = waiting_files(session, processor, files)
        started, earlier = time.monotonic(), self._first_seen[processor.id]
        first_seen = {file: earlier.get(file, started) for file in waiting}
        self._first_seen[processor.id] = first_seen
        for file, since in first_seen.items():
            # Later files wait for it, or an older file could overwrite a newer one.
            if started - since < processor.settle_seconds or self.stopping.requested.is_set():
                break
            if time.monotonic() - started > _TURN_SECONDS:
                return 0
            may_wait = started - since < self._workspace.settings.outage_seconds
            if not Arrival(self._workspace, processor, file).process(may_wait=may_wait):
                break
        return min(processor.settle_seconds / 2, _LONGEST_PAUSE_SECONDS)

    def _list(self, processor: FileProcessor) -> list[Listed]:
        try:
            files = list_files(self._workspace.settings, processor.folder, processor.pattern)
        except Refusal as refusal:
            self._report(processor, refusal.problem)
            return []
        self._report(processor, None)
        return files

    def _report(self, processor: FileProcessor, problem: Problem | None) -> None:
        """One alert when the folder is lost, which closes when it is back."""
        stored = problem.model_dump() if problem else None
        if stored == processor.problem:
            return
        with self._workspace.catalog.write() as transaction:
            if current := transaction.get(FileProcessor, processor.id):
                current.problem = stored
                report(transaction, processor, FOLDER, problem)
                transaction.announce(Topic.WORKSPACE_CHANGED)
