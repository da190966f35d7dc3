"""The threads that work in the background, for as long as this server has a lease."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial

from sqlalchemy.exc import OperationalError

from core.alerts.delivery import Courier
from core.alerts.overdue import flag_overdue
from core.apps.queue import start_scheduled_apps
from core.apps.runner import AppRunner
from core.apps.workers import Workers
from core.catalog.database import Lease
from core.datasets.delta import publishing_delta
from core.datasets.upkeep import keeping_tidy
from core.extras import require_extra
from core.monitoring.logs import log_event
from core.outages import log_failure
from core.pipelines.triggers import start_scheduled_runs
from core.runs.executor import Executor, Site
from core.runs.handover import await_runs, hand_back, leases_with_runs, take_over
from core.runs.runner import Runner
from core.sources.folders.watcher import watching_folders
from core.sources.syncs.supervisor import Supervisor
from core.sql.statement import warm_up
from core.timer import timer
from core.workspace import Workspace

_LOOK_SECONDS = 0.5

log = logging.getLogger(__name__)


@contextmanager
def working(workspace: Workspace) -> Iterator["Work"]:
    """Executes runs, syncs, schedules, alerts and sweeps for as long as the block lasts."""
    with ExitStack() as stack:
        warming = threading.Thread(target=warm_up, name="warm-up")
        warming.start()
        stack.callback(warming.join)
        stack.enter_context(publishing_delta(workspace))
        term = stack.enter_context(closing(Work(workspace)))
        term.keep_up()
        if workspace.catalog.is_shared:
            stack.enter_context(term.going_on())
        yield term
        term.let_runs_finish()


@contextmanager
def executing_runs(
    workspace: Workspace, parting: threading.Event | None = None
) -> Iterator[AppRunner]:
    parting = parting or threading.Event()
    with closing(_executor(workspace)) as executor:
        apps = AppRunner(workspace, executor, parting)
        with Runner(workspace, executor, parting).running(), apps.running():
            yield apps


def _executor(workspace: Workspace) -> Executor:
    settings = workspace.settings
    here = Site(workspace.heavy, workspace.store, Workers(settings.run_seconds))
    if not settings.cluster:
        return Executor(here, settings.parallel_runs)
    require_extra("cluster", "distributed", "SLUICEGATE_CLUSTER")
    from core.runs.cluster.executor import ClusterExecutor

    return ClusterExecutor(here, settings)


@contextmanager
def _leading(workspace: Workspace) -> Iterator[None]:
    """What only one of a workspace's servers does."""
    duties = (
        partial(start_scheduled_runs, workspace.catalog),
        partial(start_scheduled_apps, workspace.catalog),
        partial(flag_overdue, workspace.catalog),
        Courier(workspace).send_due,
    )
    with ExitStack() as stack:
        stack.enter_context(Supervisor(workspace).running())
        for worker in (keeping_tidy, watching_folders):
            stack.enter_context(worker(workspace))
        for duty in duties:
            stack.enter_context(timer(workspace.events, duty))
        yield


class Work:
    """All that runs under one lease. It is stopped before the next is taken."""

    _lease: Lease

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._stack = workspace, ExitStack()
        self._has_begun = self._leads = False
        self._parting, self._deadline = threading.Event(), 0.0

    @property
    def has_lease(self) -> bool:
        return self._has_begun and not self._lease.is_lost

    @property
    def leads(self) -> bool:
        return self._leads and self.has_lease

    def wind_down(self, seconds: float) -> None:
        """No run starts from now on. Those under way have this long, and are then handed back."""
        self._deadline = time.monotonic() + seconds
        self._parting.set()

    def let_runs_finish(self) -> None:
        with suppress(OperationalError):
            if self.has_lease:
                await_runs(self._lease.catalog, self._deadline)

    def keep_up(self) -> bool:
        """Says whether runs are under way on any server."""
        if self._has_begun and self._lease.is_lost:
            self.close()
        if not self._has_begun:
            self._lease = self._stack.enter_context(self._workspace.catalog.leased())
            self._leased = replace(self._workspace, catalog=self._lease.catalog)
            self._stack.callback(self._hand_back)
            self._apps = self._stack.enter_context(executing_runs(self._leased, self._parting))
            self._has_begun = True
        leases = leases_with_runs(self._lease.catalog)
        if ended := {each for each, has_ended in leases.items() if has_ended}:
            for run_id in take_over(self._lease.catalog, ended):
                self._apps.publish(run_id)
        if self._lease.leads and not self._leads:
            self._stack.enter_context(_leading(self._leased))
            self._leads = True
            log_event("lead_taken", {})
        return bool(leases)

    def _hand_back(self) -> None:
        """Where that fails, the next server takes the runs over as it would after a crash."""
        with suppress(OperationalError):
            if self._parting.is_set():
                hand_back(self._lease.catalog)

    @contextmanager
    def going_on(self) -> Iterator[None]:
        """Nothing announces a server's death, so this keeps looking while that would leave runs
        behind. Otherwise it looks only after something has happened."""
        stirred, ending = threading.Event(), threading.Event()

        def work() -> None:
            while not ending.wait(_LOOK_SECONDS):
                stirred.clear()
                if not (self._look() or ending.is_set()):
                    stirred.wait()

        def stop() -> None:
            ending.set()
            stirred.set()

        with self._workspace.events.served_by("term", lambda _: stirred.set(), work, stop):
            yield

    def _look(self) -> bool:
        """Says whether it must look again, even if nothing happens."""
        try:
            return self.keep_up()
        except Exception as error:
            if self._has_begun or not isinstance(error, OperationalError):
                log_failure(log, "Background work starts again", error)
            self.close()
            return True

    def close(self) -> None:
        self._has_begun = self._leads = False
        self._stack.close()
