"""Opening a workspace: its catalog, its files and its pools."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from core.datasets.lookup import Snapshots
from core.datasets.registered.files import RegisteredFiles
from core.datasets.registered.reading import FileReader
from core.datasets.store import Store
from core.events import Events
from core.opening import open_catalog, pair
from core.scratch import own_scratch
from core.settings import EngineSettings
from core.sources.connections.external import ExternalTables
from core.sql.sandbox import Pool, machine_memory_bytes
from core.storage.files import DATA, open_files
from core.vault import Vault
from core.workspace import Workspace

_INTERACTIVE_SLOTS = 4
_INTERACTIVE_SHARE = 0.25


@contextmanager
def open_workspace(settings: EngineSettings) -> Iterator[Workspace]:
    """The workspace with nothing running in it."""
    root, opened_at, events = settings.data_folder, time.time(), Events()
    with ExitStack() as stack:
        catalog = stack.enter_context(open_catalog(settings, events))
        files = open_files(root, settings.storage_url)
        with catalog.write() as transaction:  # or two new servers could each make a key
            pair(transaction, settings, files)
            vault = Vault(files)
        if not settings.storage_url:
            (root / DATA).mkdir(mode=0o700, exist_ok=True)
        scratch = stack.enter_context(own_scratch(root))
        store = Store(files, scratch)
        memory = settings.memory_mb * 10**6 if settings.memory_mb else machine_memory_bytes()
        # DuckDB can be denied no part of a folder, so it gets none that holds the catalog.
        outside = [
            each
            for each in settings.readable_folders
            if not (root.is_relative_to(each) or each.is_relative_to(root))
        ]

        def pool(size: int, share: float, seconds: float, gives_way: bool = False) -> Pool:
            made = store.pool(size, memory * share, seconds, *outside, gives_way=gives_way)
            return stack.enter_context(closing(made))

        binding = Pool(
            size=2, memory_bytes=10**8, seconds=5, folders=[], spill=scratch, errors_as_json=True
        )
        snapshots = Snapshots(catalog)
        stack.enter_context(events.listening(snapshots.notice))
        # One more than the runs can take, so that an upload or a dry run gets its turn.
        heavy = pool(
            settings.parallel_runs + 1, 1 - _INTERACTIVE_SHARE, settings.run_seconds, gives_way=True
        )
        yield Workspace(
            settings=settings,
            events=events,
            catalog=catalog,
            vault=vault,
            store=store,
            snapshots=snapshots,
            registered=RegisteredFiles(settings, heavy, FileReader(settings, scratch, outside)),
            external=ExternalTables(scratch),
            interactive=pool(_INTERACTIVE_SLOTS, _INTERACTIVE_SHARE, settings.query_seconds),
            heavy=heavy,
            binding=stack.enter_context(closing(binding)),
            opened_at=0 if catalog.is_shared else opened_at,
        )
