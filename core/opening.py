"""Opening a workspace's catalog and files, and making sure that they belong together."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy.exc import DBAPIError
from sqlmodel import Session, select

from core.catalog.database import Catalog, CatalogUnavailable
from core.catalog.embedded import EmbeddedCatalog
from core.catalog.shared.catalog import SharedCatalog
from core.catalog.tables import User
from core.errors import Refusal
from core.events import Events
from core.extras import require_extra
from core.resources.tables import CatalogIdentity
from core.settings import EngineSettings
from core.storage.files import DATA, Files
from core.storage.folder import Folder

CATALOG_FILE = "catalog.db"
OWNER_NOTE = "workspace.id"  # which catalog the files belong to, unless both are in one folder
STORAGE_NOTE = "storage.url"  # beside an embedded catalog whose files are elsewhere
UNFINISHED = b"restoring "  # begins the owner's note until a restore is complete

_MOVING = "To move a workspace, use `sluicegate backup` and `sluicegate restore`."


class DataFolderInUse(Refusal):
    """Another Sluicegate server has this data folder open."""


class CatalogMissing(Refusal):
    """The data folder holds dataset files but no catalog. Restore `catalog.db` beside them."""


class CatalogMismatch(Refusal):
    """The files are not this catalog's."""


class NoWorkspace(Refusal):
    """The folder holds no workspace."""


class RestoreUnfinished(Refusal):
    """A restore into this place has not finished. If it was interrupted, run it again."""


@contextmanager
def existing_catalog(settings: EngineSettings) -> Iterator[Catalog]:
    """As it is, beside any server that has it open."""
    if not (settings.catalog_url or (settings.data_folder / CATALOG_FILE).is_file()):
        raise NoWorkspace(
            f"{settings.data_folder} holds no workspace.", hint="Name the server's with --data."
        )
    try:
        with closing(catalog_of(settings, Events())) as catalog:
            yield catalog
    except DBAPIError as error:
        raise _unavailable(error) from None


def _unavailable(error: DBAPIError) -> CatalogUnavailable:
    return CatalogUnavailable(f"The catalog cannot be opened: {' '.join(str(error.orig).split())}")


def make_data_folder(root: Path) -> None:
    """A new one ignores itself: it holds the secrets' key, and often lies in a git checkout."""
    if not root.is_dir():
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (root / ".gitignore").write_text("*\n")


@contextmanager
def open_catalog(settings: EngineSettings, events: Events) -> Iterator[Catalog]:
    """Migrated to this release."""
    root = settings.data_folder
    make_data_folder(root)
    with ExitStack() as stack:
        try:
            if not settings.catalog_url:
                stack.enter_context(FileLock(root / "server.lock", timeout=0, thread_local=False))
            catalog = stack.enter_context(closing(catalog_of(settings, events)))
            catalog.migrate()
        except Timeout as error:
            raise DataFolderInUse(
                f"Another Sluicegate server has {root} open.",
                hint="Servers can share a workspace whose catalog is in PostgreSQL.",
            ) from error
        except DBAPIError as error:
            raise _unavailable(error) from None
        yield catalog


def catalog_of(settings: EngineSettings, events: Events) -> Catalog:
    if settings.catalog_url:
        require_extra("postgres", "psycopg2", "SLUICEGATE_CATALOG_URL")
        return SharedCatalog(
            settings.catalog_url.get_secret_value(), events, settings.lease_seconds
        )
    here, file = Folder(settings.data_folder / DATA), settings.data_folder / CATALOG_FILE
    if not file.exists() and (here.note(OWNER_NOTE) or not here.is_empty()):
        raise CatalogMissing(hint="If it is in PostgreSQL, set SLUICEGATE_CATALOG_URL.")
    return EmbeddedCatalog(file, events)


def pair(session: Session, settings: EngineSettings, files: Files) -> None:
    """The sweep takes any file that the catalog does not list for an orphan, so the files must be
    this catalog's, or both must be new. Call it inside a write."""
    here = Folder(settings.data_folder / DATA)
    if not settings.storage_url and (url := here.note(STORAGE_NOTE)):
        raise CatalogMismatch(
            f"This workspace's files are in {url.decode()}.", hint="Set SLUICEGATE_STORAGE_URL."
        )
    owner = files.note(OWNER_NOTE)
    if owner and owner.startswith(UNFINISHED):
        raise RestoreUnfinished
    if not (settings.catalog_url or settings.storage_url):
        return
    place = settings.storage_url or settings.data_folder
    own = session.exec(select(CatalogIdentity.id)).one().encode()
    if owner != own:
        was_embedded = settings.catalog_url and (settings.data_folder / CATALOG_FILE).exists()
        if owner or was_embedded or not files.is_empty():
            raise CatalogMismatch(f"The files in {place} belong to another catalog.", hint=_MOVING)
        if session.exec(select(User.id)).first():
            raise CatalogMismatch(
                f"This catalog's files are not in {place}.",
                hint=f"A workspace's servers need the same files. {_MOVING}",
            )
        files.put_note(OWNER_NOTE, own)
    elsewhere = settings.storage_url.encode() if settings.storage_url else None
    if elsewhere and not settings.catalog_url and here.note(STORAGE_NOTE) != elsewhere:
        here.put_note(STORAGE_NOTE, elsewhere)
