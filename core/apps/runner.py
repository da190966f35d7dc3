"""Threads that take apps' runs through their states. They sleep until an event wakes them."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple

from sqlalchemy.exc import OperationalError
from sqlmodel import col, select

from core.apps.app_type import installed_types
from core.apps.definition import AppDefinition
from core.apps.job import compute_outputs
from core.apps.lookup import ALL_APPS, definition_of
from core.apps.publication import OUTPUTS, publish_outputs, stop_short
from core.apps.queue import HOLDING
from core.catalog.database import Transaction
from core.catalog.tables import App, Dataset, Run, RunState, now
from core.datasets.lookup import DatasetNotFound, require_datasets
from core.datasets.table import Table
from core.errors import InternalError, Problem, Refusal
from core.events import Event, Topic
from core.outages import log_failure
from core.runs.executor import Executor
from core.runs.lifecycle import MAX_ATTEMPTS, RunInterrupted
from core.runs.patience import patiently
from core.sql.sandbox import Cancellation
from core.workspace import Workspace

_HELD = select(Run.app_id).where(col(Run.state).in_(HOLDING))
_NEXT = (
    select(Run)
    .where(Run.state == RunState.PENDING, col(Run.app_id).not_in(_HELD))
    .order_by(col(Run.id))
    .limit(1)
)

log = logging.getLogger(__name__)


class _Claim(NamedTuple):
    run_id: int
    definition: AppDefinition
    inputs: dict[str, Dataset]


class AppRunner:
    def __init__(self, workspace: Workspace, executor: Executor, parting: threading.Event) -> None:
        self._workspace, self._executor, self._parting = workspace, executor, parting
        self._workers = executor.here.app_workers
        self._wakeups = threading.Semaphore(workspace.settings.parallel_apps)
        self._stopping = Cancellation()

    @contextmanager
    def running(self) -> Iterator[None]:
        events, count = self._workspace.events, self._workspace.settings.parallel_apps
        with events.served_by("app runner", self._notice, self._work, self._stop, count):
            yield

    def _stop(self) -> None:
        self._stopping.cancel()
        self._wakeups.release(self._workspace.settings.parallel_apps)
        self._workers.close()

    @property
    def _stopped(self) -> bool:
        return self._stopping.requested.is_set()

    def _notice(self, event: Event) -> None:
        if event.topic == Topic.APPS_CHANGED:
            self._wakeups.release(2)  # one write can start several apps

    def _work(self) -> None:
        while self._wakeups.acquire() and not self._stopped:
            try:
                while not self._stopped and (claim := self._claim()):
                    self._finish(claim.run_id, self._attempt(claim))
            except Exception as error:
                log_failure(log, "An app's run could not be started; trying again", error)
                self._stopping.requested.wait(1)
                self._wakeups.release()

    def _claim(self) -> _Claim | None:
        with self._workspace.catalog.read() as session:
            apps = [each for app in session.exec(ALL_APPS) if (each := definition_of(app)).enabled]
            is_due = session.exec(_NEXT).first() is not None
        if not self._executor.is_remote:
            self._workers.keep_warm({app.type for app in apps if app.type in installed_types()})
        if not is_due or self._parting.is_set():
            return None
        with self._workspace.catalog.write() as transaction:
            while run := transaction.exec(_NEXT).first():
                if run.attempt >= MAX_ATTEMPTS:
                    stop_short(transaction, run, RunState.FAILED, RunInterrupted().problem)
                    continue
                definition = definition_of(transaction.get_one(App, run.app_id))
                try:
                    inputs = require_datasets(transaction, definition.datasets)
                except DatasetNotFound as refusal:  # a workspace file may name one ahead of time
                    stop_short(transaction, run, RunState.FAILED, refusal.problem)
                    continue
                run.state, run.started_at, run.attempt = RunState.PROCESSING, now(), run.attempt + 1
                run.lease_id = self._workspace.catalog.lease_id
                run.source_versions = {name: each.version for name, each in inputs.items()}
                transaction.announce(Topic.WORKSPACE_CHANGED)
                return _Claim(run.id, definition, inputs)
        return None

    def _attempt(self, claim: _Claim) -> dict[str, Table] | Problem:
        def compute(_is_first: bool) -> dict[str, Table] | Problem:
            tables = {name: self._workspace.table(each) for name, each in claim.inputs.items()}
            job = partial(compute_outputs, claim.definition, tables)
            return self._executor.compute(job, tables.values())

        def show(fault: Problem) -> None:
            with suppress(OperationalError), self._recording(claim.run_id) as (_, run):
                run.state, run.error = RunState.RETRYING, fault.model_dump()

        seconds = self._workspace.settings.outage_seconds
        with self._stopping.applied():
            return patiently(claim.run_id, compute, seconds, self._stopping.requested, show)

    def _finish(self, run_id: int, outcome: dict[str, Table] | Problem) -> None:
        """The run holds its app, so this goes on until the catalog has taken the outcome."""
        is_first_try = True
        while not self._stopped:
            try:
                with self._recording(run_id) as (transaction, run):
                    if isinstance(outcome, Problem):
                        stop_short(transaction, run, RunState.FAILED, outcome)
                        return
                    run.state = RunState.AWAITING_PUBLICATION
                    run.outputs = OUTPUTS.dump_python(outcome, mode="json")
                may_wait, is_first_try = is_first_try, False
                self.publish(run_id, may_wait=may_wait)
                return
            except OperationalError as error:
                log.warning("Run %s waits for the catalog: %s", run_id, error.orig)
                self._stopping.requested.wait(1)

    def publish(self, run_id: int, *, may_wait: bool = False) -> None:
        """One outage pauses no run, since a paused run needs a person."""
        try:
            with self._recording(run_id) as (transaction, run):
                publish_outputs(transaction, run)
            return
        except Refusal as refusal:
            problem = refusal.problem
        except Exception as error:
            if may_wait and isinstance(error, OperationalError):
                raise
            log_failure(log, f"Run {run_id} could not be published", error)
            problem = InternalError("The outputs could not be committed.").problem
        with self._recording(run_id) as (transaction, run):
            stop_short(transaction, run, RunState.PAUSED, problem)

    @contextmanager
    def _recording(self, run_id: int) -> Iterator[tuple[Transaction, Run]]:
        with self._workspace.catalog.write() as transaction:
            yield transaction, transaction.get_one(Run, run_id)
            transaction.announce(Topic.WORKSPACE_CHANGED)
