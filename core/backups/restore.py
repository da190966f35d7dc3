"""Restoring a backup. The place is marked as unfinished first, and no server opens it till last."""

import secrets
import shutil
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlmodel import Session, select

from core.backups.detaching import Detached, detach
from core.backups.manifest import CATALOG, Manifest, NewerBackup
from core.backups.needs import is_in_use, required_files
from core.backups.rows import copy_catalog, tables_in
from core.catalog.embedded import EmbeddedCatalog
from core.catalog.migrating import NewerDataFolder
from core.errors import Refusal
from core.events import Events
from core.opening import (
    CATALOG_FILE,
    OWNER_NOTE,
    STORAGE_NOTE,
    UNFINISHED,
    existing_catalog,
    make_data_folder,
    open_catalog,
)
from core.resources.tables import CatalogIdentity
from core.scratch import own_scratch
from core.settings import EngineSettings
from core.storage.files import DATA, Files, open_files
from core.storage.folder import Folder
from core.vault import KEY_NOTE

_FILES_AT_ONCE = 32


class PlaceNotEmpty(Refusal):
    """A backup is restored only where there is no workspace."""


@dataclass(frozen=True)
class Restored:
    manifest: Manifest
    detached: Detached


def restore(settings: EngineSettings, backup: Path, *, take_over: bool = False) -> Restored:
    """With `take_over`, the original is gone for good, and its syncs go on here."""
    backup, root = backup.expanduser().resolve(), settings.data_folder
    manifest, files = Manifest.of(backup), open_files(root, settings.storage_url)
    earlier = _require_empty(settings, files)
    manifest.verify(backup, {CATALOG, KEY_NOTE, *manifest.sha256})
    identity = secrets.token_hex(4)
    mark = UNFINISHED + b" ".join([*earlier, identity.encode()])
    with ExitStack() as stack:
        make_data_folder(root)
        scratch = stack.enter_context(own_scratch(root))
        staged = stack.enter_context(closing(_staged(backup, scratch)))
        detached = _prepare(staged, manifest, backup, identity, take_over=take_over)
        catalog = stack.enter_context(open_catalog(settings, Events()))
        with catalog.write():  # so that a server which starts just now is first, or is refused
            _require_empty(settings, files)
            files.put_note(OWNER_NOTE, mark)
        _ready_data_folder(settings)
        _copy_in(backup / DATA, manifest.data_files, scratch, files)
        with staged.read() as session:
            tables = tables_in(session.connection())
            with catalog.write() as transaction:
                if files.note(OWNER_NOTE) != mark:
                    raise PlaceNotEmpty("Another restore has begun in the same place.")
                files.put_note(KEY_NOTE, (backup / KEY_NOTE).read_bytes())
                copy_catalog(tables, session.connection(), transaction.connection())
        files.put_note(OWNER_NOTE, identity.encode())
    return Restored(manifest, detached)


def _prepare(
    staged: EmbeddedCatalog, manifest: Manifest, backup: Path, identity: str, *, take_over: bool
) -> Detached:
    try:
        staged.migrate()
    except NewerDataFolder:
        raise NewerBackup from None
    with staged.write("sluicegate restore") as transaction:
        unlisted = required_files(transaction).difference(manifest.data_files)
        manifest.verify(backup, {f"{DATA}/{name}" for name in unlisted})
        return detach(transaction, identity, manifest.taken_at, take_over=take_over)


def _ready_data_folder(settings: EngineSettings) -> None:
    here = Folder(settings.data_folder / DATA)
    if not settings.storage_url:
        here.path.mkdir(mode=0o700, exist_ok=True)
    if not settings.catalog_url and (settings.storage_url or here.note(STORAGE_NOTE)):
        here.put_note(STORAGE_NOTE, (settings.storage_url or "").encode())


def _require_empty(settings: EngineSettings, files: Files) -> list[bytes]:
    """What unfinished restores left counts as nothing. Gives the identities that they chose."""
    root, owner = settings.data_folder, files.note(OWNER_NOTE) or b""
    earlier = owner.removeprefix(UNFINISHED).split() if owner.startswith(UNFINISHED) else []
    if settings.storage_url and not earlier and _is_taken(files):
        raise PlaceNotEmpty(
            f"{settings.storage_url} holds a workspace's files.", hint="Choose a new prefix."
        )
    if _folder_is_taken(settings, earlier):
        raise PlaceNotEmpty(f"{root} holds a workspace.", hint="Name a new folder with --data.")
    if settings.catalog_url and _catalog_is_taken(settings, earlier):
        raise PlaceNotEmpty(
            "The database in SLUICEGATE_CATALOG_URL holds a workspace.",
            hint="Create a new database for it.",
        )
    return earlier


def _folder_is_taken(settings: EngineSettings, earlier: list[bytes]) -> bool:
    has_unfinished_files = earlier and not settings.storage_url
    if not has_unfinished_files and _is_taken(Folder(settings.data_folder / DATA)):
        return True
    has_catalog = (settings.data_folder / CATALOG_FILE).exists()
    return has_catalog and (bool(settings.catalog_url) or _catalog_is_taken(settings, earlier))


def _catalog_is_taken(settings: EngineSettings, earlier: list[bytes]) -> bool:
    with existing_catalog(settings) as catalog, catalog.read() as session:
        return is_in_use(session) and not (earlier and _identity(session) in earlier)


def _is_taken(files: Files) -> bool:
    return bool(files.note(OWNER_NOTE) or files.note(KEY_NOTE)) or not files.is_empty()


def _identity(session: Session) -> bytes:
    return session.exec(select(CatalogIdentity.id)).one().encode()


def _staged(backup: Path, scratch: Path) -> EmbeddedCatalog:
    """A copy to change, since the backup itself is only ever read."""
    return EmbeddedCatalog(shutil.copyfile(backup / CATALOG, scratch / CATALOG), Events())


def _copy_in(folder: Path, names: list[str], scratch: Path, files: Files) -> None:
    for start in range(0, len(names), _FILES_AT_ONCE):
        with TemporaryDirectory(dir=scratch) as batch:
            some = names[start : start + _FILES_AT_ONCE]
            files.keep({name: shutil.copyfile(folder / name, Path(batch, name)) for name in some})
