"""Opening a workspace: its folder, its catalog, and the threads that work in the background."""

import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from filelock import FileLock, Timeout

from core.alerts.delivery import Courier
from core.alerts.overdue import flag_overdue
from core.apps.queue import start_scheduled_apps
from core.apps.runner import AppRunner
from core.catalog.database import Catalog
from core.datasets.delta import publishing_delta
from core.datasets.lookup import Snapshots
from core.datasets.registered.files import RegisteredFiles
from core.datasets.registered.reading import FileReader
from core.datasets.store import Store
from core.datasets.upkeep import keeping_tidy
from core.errors import Refusal
from core.events import Events
from core.pipelines.triggers import start_scheduled_runs
from core.runs.runner import Runner
from core.settings import EngineSettings
from core.sources.connections.external import ExternalTables
from core.sources.folders.watcher import watching_folders
from core.sources.syncs.supervisor import Supervisor
from core.sql.sandbox import Pool, machine_memory_bytes
from core.sql.statement import warm_up
from core.timer import timer
from core.vault import Vault
from core.workspace import Workspace

_INTERACTIVE_SLOTS = 4
_INTERACTIVE_SHARE = 0.25


class DataFolderInUse(Refusal):
    """Another Sluicegate server has this data folder open."""


class CatalogMissing(Refusal):
    """The data folder holds dataset files but no catalog. Restore `catalog.db` beside them."""


@contextmanager
def open_workspace(settings: EngineSettings) -> Iterator[Workspace]:
    """The workspace with nothing running in it."""
    root, opened_at = settings.data_folder, time.time()
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    files, scratch = root / "parquet", root / ".sluicegate-scratch"
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(root / "server.lock", timeout=0, thread_local=False))
        except Timeout as error:
            raise DataFolderInUse(f"Another Sluicegate server has {root} open.") from error
        # With an empty catalog, the sweep would take every file for an orphan.
        if not (root / "catalog.db").exists() and any(files.glob("*.parquet")):
            raise CatalogMissing
        shutil.rmtree(scratch, ignore_errors=True)
        for folder in (files, scratch):
            folder.mkdir(mode=0o700, exist_ok=True)
        memory = settings.memory_mb * 10**6 if settings.memory_mb else machine_memory_bytes()
        # DuckDB can be denied no part of a folder, so it gets none that holds the catalog.
        outside = [
            each
            for each in settings.readable_folders
            if not (root.is_relative_to(each) or each.is_relative_to(root))
        ]

        def pool(size: int, share: float, seconds: float) -> Pool:
            each = int(memory * share / size)
            opened = Pool(
                size=size,
                memory_bytes=each,
                seconds=seconds,
                folders=[files, scratch, *outside],
                spill=scratch,
            )
            return stack.enter_context(closing(opened))

        binding = Pool(
            size=2, memory_bytes=10**8, seconds=5, folders=[], spill=scratch, errors_as_json=True
        )
        events = Events()
        catalog = stack.enter_context(closing(Catalog(root / "catalog.db", events)))
        snapshots = Snapshots(catalog)
        stack.enter_context(events.listening(snapshots.notice))
        # One more than the runs can take, so that an upload or a dry run gets its turn.
        heavy = pool(settings.parallel_runs + 1, 1 - _INTERACTIVE_SHARE, settings.run_seconds)
        yield Workspace(
            settings=settings,
            events=events,
            catalog=catalog,
            vault=Vault(root / "secret.key"),
            store=Store(files, scratch),
            snapshots=snapshots,
            registered=RegisteredFiles(settings, heavy, FileReader(settings, scratch, outside)),
            external=ExternalTables(scratch),
            interactive=pool(_INTERACTIVE_SLOTS, _INTERACTIVE_SHARE, settings.query_seconds),
            heavy=heavy,
            binding=stack.enter_context(closing(binding)),
            opened_at=opened_at,
        )


@contextmanager
def working(workspace: Workspace) -> Iterator[None]:
    """Executes runs, syncs, schedules, alerts and sweeps for as long as the block lasts."""
    duties = (
        partial(start_scheduled_runs, workspace.catalog),
        partial(start_scheduled_apps, workspace.catalog),
        partial(flag_overdue, workspace.catalog),
        Courier(workspace).send_due,
    )
    with ExitStack() as stack:
        warming = threading.Thread(target=warm_up, name="warm-up")
        warming.start()
        stack.callback(warming.join)
        stack.enter_context(Runner(workspace).running())
        stack.enter_context(AppRunner(workspace).running())
        stack.enter_context(Supervisor(workspace).running())
        for worker in (keeping_tidy, watching_folders, publishing_delta):
            stack.enter_context(worker(workspace))
        for duty in duties:
            stack.enter_context(timer(workspace.events, duty))
        yield
