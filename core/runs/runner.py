"""Threads that take runs from the queue and execute them. They sleep until an event wakes them."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from sqlalchemy.exc import OperationalError

from core.datasets.table import parse_values
from core.errors import Problem
from core.events import Event, Topic
from core.outages import log_failure, refusal_of
from core.priority import give_way
from core.runs import lifecycle, series
from core.runs.executor import Executor
from core.runs.job import FirstRun
from core.runs.lifecycle import Claim, Product
from core.runs.patience import patiently
from core.runs.queue import hand_over
from core.sql.sandbox import Cancellation
from core.workspace import Workspace

_UNSEEN_SECONDS = 0.02

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, workspace: Workspace, executor: Executor, parting: threading.Event) -> None:
        """Once `parting` is set, it ends the runs that it has and takes no more."""
        self._workspace, self._executor, self._parting = workspace, executor, parting
        self._wakeups = threading.Semaphore(workspace.settings.parallel_runs)
        self._stopping = threading.Event()
        self._under_way: dict[object, Cancellation] = {}
        self._last_pipeline = 0

    @contextmanager
    def running(self) -> Iterator[None]:
        count = self._workspace.settings.parallel_runs
        with self._workspace.events.served_by(
            "runner", self._notice, self._work, self._stop, count
        ):
            yield

    def _stop(self) -> None:
        self._stopping.set()
        self._wakeups.release(self._workspace.settings.parallel_runs)
        for cancellation in list(self._under_way.values()):
            cancellation.cancel()

    def _notice(self, event: Event) -> None:
        if event.topic == Topic.RUN_QUEUED:
            self._wakeups.release()
        elif event.topic == Topic.RUN_ENDED and (
            cancellation := self._under_way.get(event.subject)
        ):
            cancellation.cancel()

    def _work(self) -> None:
        give_way()
        while self._wakeups.acquire() and not self._stopping.is_set():
            claim = self._advance(None, None)
            while claim:
                outcome = self._attempt(claim)
                claim = self._advance(claim, outcome)

    def _advance(self, done: Claim | None, outcome: list[Product] | Problem | None) -> Claim | None:
        """Ends one run and dispatches the next, in one transaction."""
        while not self._stopping.is_set():
            try:
                with self._workspace.catalog.write() as transaction:
                    published = 0
                    if done and isinstance(outcome, list):
                        published = lifecycle.commit(transaction, done, outcome)
                    elif done and isinstance(outcome, Problem):
                        lifecycle.fail(transaction, done, outcome)
                    claim = None
                    if self._parting.is_set():
                        if done:
                            hand_over(transaction, done.pipeline_id)
                    elif claim := lifecycle.dispatch_next(transaction, self._last_pipeline):
                        claim.run.lease_id = self._workspace.catalog.lease_id
                        self._last_pipeline = claim.pipeline_id
                        if done and done.pipeline_id != claim.pipeline_id:
                            hand_over(transaction, done.pipeline_id)
            except Exception as error:
                log_failure(log, "Runs could not be recorded in the catalog", error)
                if not isinstance(error, OperationalError):
                    outcome = refusal_of(error).problem
                self._stopping.wait(1)
                continue
            for unused in outcome[published:] if isinstance(outcome, list) else ():
                self._workspace.store.discard(unused.write.added.file_names)
            return claim
        return None

    def _attempt(self, claim: Claim) -> list[Product] | Problem:
        cancellation = self._under_way[claim.run.id] = Cancellation()
        try:
            with cancellation.applied():
                return patiently(
                    claim.run.id,
                    partial(self._execute, claim),
                    self._workspace.settings.outage_seconds,
                    cancellation.requested,
                    partial(self._mark_running, claim),
                )
        finally:
            self._under_way.pop(claim.run.id, None)

    def _execute(self, claim: Claim, is_first_try: bool) -> list[Product]:
        workspace, run = self._workspace, claim.run
        job, cursors = claim.pinned.job(workspace, parse_values(run.run_values), run.rebuild)
        first = FirstRun.model_validate(run.first_run or {})
        # An interrupted attempt may live on elsewhere, and would discard the dry run's files.
        first = job.usable(
            workspace.store, first, is_first_attempt=is_first_try and run.attempt == 1
        )
        started, work = time.monotonic(), partial(job.execute, first)
        with self._shown_as_running(claim):
            write, result = (
                work(self._executor.here)
                if first.result
                else self._executor.compute(work, job.inputs)
            )
        products = [Product(run.id, write, result.rows, cursors)]
        if pace := series.pace_behind(self._executor, time.monotonic() - started):
            left = write.applied_to(job.current)
            products += series.compute_next(workspace, self._executor, pace, claim, left)
        return products

    @contextmanager
    def _shown_as_running(self, claim: Claim) -> Iterator[None]:
        """A run that ends before anyone could look is spared this commit."""
        timer = threading.Timer(_UNSEEN_SECONDS, self._mark_running, [claim, None])
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

    def _mark_running(self, claim: Claim, waits_for: Problem | None) -> None:
        wanted = True
        with suppress(OperationalError), self._workspace.catalog.write() as transaction:
            wanted = not self._stopping.is_set() and lifecycle.mark_running(
                transaction, claim, waits_for
            )
        if not wanted and (cancellation := self._under_way.get(claim.run.id)):
            cancellation.cancel()
