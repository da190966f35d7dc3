"""Opening a workspace: its folder, its catalog, and its pools."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy.exc import DBAPIError
from sqlmodel import select

from core.catalog.database import Catalog, CatalogUnavailable, Transaction
from core.catalog.embedded import EmbeddedCatalog
from core.catalog.shared.catalog import SharedCatalog
from core.catalog.tables import User
from core.datasets.lookup import Snapshots
from core.datasets.registered.files import RegisteredFiles
from core.datasets.registered.reading import FileReader
from core.datasets.store import Store
from core.errors import Refusal
from core.events import Events
from core.resources.tables import CatalogIdentity
from core.scratch import own_scratch
from core.settings import EngineSettings, require_extra
from core.sql.sandbox import Pool, machine_memory_bytes
from core.vault import Vault
from core.workspace import Workspace

_INTERACTIVE_SLOTS = 4
_INTERACTIVE_SHARE = 0.25


class DataFolderInUse(Refusal):
    """Another Sluicegate server has this data folder open."""


class CatalogMissing(Refusal):
    """The data folder holds dataset files but no catalog. Restore `catalog.db` beside them."""


class CatalogMismatch(Refusal):
    """The data folder's files belong to another catalog."""


@contextmanager
def open_workspace(settings: EngineSettings) -> Iterator[Workspace]:
    """The workspace with nothing running in it."""
    root, opened_at, events = settings.data_folder, time.time(), Events()
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    files = root / "parquet"
    with ExitStack() as stack:
        catalog = stack.enter_context(_open_catalog(settings, events))
        files.mkdir(mode=0o700, exist_ok=True)
        scratch = stack.enter_context(own_scratch(root))
        with catalog.write() as transaction:  # which also keeps two new servers from racing
            if catalog.is_shared:
                _require_own_files(transaction, root)
            vault = Vault(root / "secret.key")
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
        snapshots = Snapshots(catalog)
        stack.enter_context(events.listening(snapshots.notice))
        # One more than the runs can take, so that an upload or a dry run gets its turn.
        heavy = pool(settings.parallel_runs + 1, 1 - _INTERACTIVE_SHARE, settings.run_seconds)
        yield Workspace(
            settings=settings,
            events=events,
            catalog=catalog,
            vault=vault,
            store=Store(files, scratch),
            snapshots=snapshots,
            registered=RegisteredFiles(settings, heavy, FileReader(settings, scratch, outside)),
            interactive=pool(_INTERACTIVE_SLOTS, _INTERACTIVE_SHARE, settings.query_seconds),
            heavy=heavy,
            binding=stack.enter_context(closing(binding)),
            opened_at=0 if catalog.is_shared else opened_at,
        )


@contextmanager
def _open_catalog(settings: EngineSettings, events: Events) -> Iterator[Catalog]:
    root, catalog = settings.data_folder, None
    with ExitStack() as stack:
        try:
            if settings.catalog_url:
                require_extra("postgres", "psycopg2", "SLUICEGATE_CATALOG_URL")
                url = settings.catalog_url.get_secret_value()
                catalog = SharedCatalog(url, events, settings.lease_seconds)
            else:
                stack.enter_context(FileLock(root / "server.lock", timeout=0, thread_local=False))
                is_used = (root / "workspace.id").exists() or any(root.glob("parquet/*.parquet"))
                if is_used and not (root / "catalog.db").exists():
                    raise CatalogMissing(hint="If it is in PostgreSQL, set SLUICEGATE_CATALOG_URL.")
                catalog = EmbeddedCatalog(root / "catalog.db", events)
            stack.callback(catalog.close)
            catalog.migrate()
        except Timeout as error:
            raise DataFolderInUse(
                f"Another Sluicegate server has {root} open.",
                hint="Servers can share a workspace whose catalog is in PostgreSQL.",
            ) from error
        except DBAPIError as error:
            raise CatalogUnavailable(
                f"The catalog cannot be opened: {str(error.orig).strip()}"
            ) from None
        yield catalog


def _require_own_files(transaction: Transaction, root: Path) -> None:
    """The sweep takes any file that the catalog does not list for an orphan."""
    mark, known = root / "workspace.id", transaction.exec(select(CatalogIdentity.id)).one()
    if mark.exists() and mark.read_text() == known:
        return
    if mark.exists() or (root / "catalog.db").exists() or any(root.glob("parquet/*.parquet")):
        raise CatalogMismatch(hint="To move a workspace, use `sluicegate backup` and `restore`.")
    if transaction.exec(select(User.id)).first():
        raise CatalogMismatch(
            "This catalog's files are not in this data folder.",
            hint="A workspace's servers need the same files.",
        )
    mark.write_text(known)
