"""Gives each sync that has something to do a thread, and ends it when a command comes."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sqlmodel import col, or_, select

from core.events import Event, Topic
from core.outages import log_failure
from core.sources.syncs.assignment import Assignment
from core.sources.syncs.tables import Sync, SyncState
from core.sources.syncs.worker import attend
from core.workspace import Workspace

_AFTER_A_FAULT_SECONDS = 3
_PARTING_SECONDS = 5  # a driver may be waiting for a database that does not answer

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._workers: dict[int, tuple[Assignment, threading.Thread]] = {}
        self._ended: set[Assignment] = set()
        self._attended: dict[int, int] = {}  # the epoch for which each sync has had a worker

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._workspace.events.served_by("syncs", self._notice, self._work, self._stop):
            yield

    def _notice(self, event: Event) -> None:
        if event.topic == Topic.SYNC_COMMANDED:
            self._woken.set()

    def _stop(self) -> None:
        self._stopping.set()
        self._woken.set()

    def _work(self) -> None:
        while not self._stopping.is_set():
            wait = None
            try:
                self._assign()
            except Exception as error:
                log_failure(log, "The syncs could not be looked at, and will be again", error)
                wait = _AFTER_A_FAULT_SECONDS
            self._woken.wait(wait)
            self._woken.clear()
        for work, _ in self._workers.values():
            work.cancellation.cancel()
        for _, thread in self._workers.values():
            thread.join(_PARTING_SECONDS)

    def _assign(self) -> None:
        """A sync's next worker starts only after its last, so a target has one writer."""
        while self._ended:
            del self._workers[self._ended.pop().sync.id]
        wanted = select(Sync).where(
            Sync.desired_state != SyncState.NEW,
            or_(
                col(Sync.deleted_at).is_(None), col(Sync.releasing), col(Sync.id).in_(self._workers)
            ),
        )
        with self._workspace.catalog.read() as session:
            syncs = session.exec(wanted).all()
        for sync in (each for each in syncs if self._attended.get(each.id) != each.epoch):
            if sync.id in self._workers:
                self._workers[sync.id][0].cancellation.cancel()
                continue
            work = Assignment(self._workspace, sync)
            thread = threading.Thread(target=self._attend, args=(work,), name="sync", daemon=True)
            self._workers[sync.id], self._attended[sync.id] = (work, thread), sync.epoch
            thread.start()

    def _attend(self, work: Assignment) -> None:
        try:
            attend(work)
        except Exception as error:
            log_failure(log, f"The sync {work.sync.name} will be taken up again", error)
            work.cancellation.requested.wait(_AFTER_A_FAULT_SECONDS)
            del self._attended[work.sync.id]
        self._ended.add(work)
        self._woken.set()
