"""Taking a backup. It takes no lock and changes nothing, so servers go on writing meanwhile."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from core.backups.manifest import CATALOG, FORMAT, MANIFEST, Manifest, checksum
from core.backups.needs import is_in_use, required_files
from core.backups.rows import copy_catalog, tables_in
from core.catalog.database import Catalog
from core.catalog.embedded import EmbeddedCatalog
from core.catalog.migrating import current_revision, upgrade
from core.catalog.tables import now
from core.errors import Refusal, counted
from core.events import Events
from core.opening import NoWorkspace, existing_catalog, pair
from core.settings import EngineSettings
from core.sql.errors import StorageUnavailable
from core.storage.files import DATA, Files, open_files
from core.storage.folder import sync
from core.sweep import dry_run_files
from core.vault import KEY_NOTE

_AT_ONCE = 8


class BackupPlaceUnfit(Refusal):
    """A backup cannot be written there."""


class FilesMissing(Refusal):
    """The catalog lists files that the storage does not have."""


def back_up(settings: EngineSettings, to: Path) -> Manifest:
    """The folder `to` appears once all of it is on disk."""
    to = to.expanduser().resolve()
    _require_fit(settings, to)
    with existing_catalog(settings) as catalog:
        files = open_files(settings.data_folder, settings.storage_url)
        to.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f".{to.name}.unfinished-", dir=to.parent) as scratch:
            draft = Path(scratch, "backup")
            for folder in (draft, draft / DATA):
                folder.mkdir(mode=0o700)
            manifest = _write(settings, catalog, files, draft)
            draft.rename(to)
    sync(to.parent)
    return manifest


def _require_fit(settings: EngineSettings, to: Path) -> None:
    if to.exists() and (not to.is_dir() or any(to.iterdir())):
        raise BackupPlaceUnfit(f"{to} exists already.", hint="Name a new folder for each backup.")
    for folder in (settings.data_folder / DATA, *settings.readable_folders):
        if to.is_relative_to(folder):
            raise BackupPlaceUnfit(
                f"The workspace's users can read files in {folder}.", hint="Choose another place."
            )


def _write(settings: EngineSettings, catalog: Catalog, files: Files, draft: Path) -> Manifest:
    """A file may go after the snapshot that lists it. A later snapshot then does not list it."""
    missing: set[str] = set()
    while True:
        taken_at = now()
        required, spare = _snapshot(settings, catalog, files, draft / CATALOG)
        if lost := required & missing:
            raise FilesMissing(
                f"The storage lacks {counted(len(lost), 'file')} of this workspace, "
                f"such as {files.place}{min(lost)}.",
                hint="No backup was written.",
            )
        held = {each.name for each in (draft / DATA).iterdir()}
        with ThreadPoolExecutor(_AT_ONCE) as threads:
            wanted = list((required | spare) - held)
            found = threads.map(partial(_copy_out, files, draft / DATA), wanted)
            missing = {name for name, is_there in zip(wanted, found, strict=True) if not is_there}
        if not required & missing:
            break
    for name in held - required - spare:
        (draft / DATA / name).unlink()
    (draft / KEY_NOTE).write_bytes(files.note(KEY_NOTE) or b"")
    written = sorted(each for each in draft.rglob("*") if each.is_file())
    manifest = Manifest(
        format=FORMAT,
        release=version("sluicegate"),
        taken_at=taken_at,
        size=sum(each.stat().st_size for each in written),
        sha256={each.relative_to(draft).as_posix(): checksum(each) for each in written},
    )
    (draft / MANIFEST).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
    for each in (*written, draft / MANIFEST):
        each.chmod(0o600)
        sync(each)
    sync(draft / DATA)
    sync(draft)
    return manifest


def _snapshot(
    settings: EngineSettings, catalog: Catalog, files: Files, to: Path
) -> tuple[set[str], set[str]]:
    """Gives the files that it needs, and those of dry runs, which it can do without.

    It stays at the workspace's own migration, so the release that wrote that can restore it.
    """
    to.unlink(missing_ok=True)
    with closing(EmbeddedCatalog(to, Events())) as copy:
        with catalog.read() as session, copy.write() as transaction:
            if not is_in_use(session):
                raise NoWorkspace("The catalog holds no workspace.")
            source, target = session.connection(), transaction.connection()
            upgrade(target, current_revision(source))
            copy_catalog(tables_in(target), source, target)
        with copy.write() as transaction:
            upgrade(transaction.connection())
            pair(transaction, settings, files)
            needs = required_files(transaction), dry_run_files(transaction, now())
            transaction.rollback()
    return needs


def _copy_out(files: Files, folder: Path, name: str) -> bool:
    """Whether the file was there. A link would share any later damage with the original."""
    fetched = folder / f"{name}.fetched"
    try:
        files.fetch(name, fetched)
    except (FileNotFoundError, StorageUnavailable):
        if files.has([name]):
            raise
        return False
    if fetched.stat().st_nlink == 1:
        fetched.rename(folder / name)
    else:
        shutil.copyfile(fetched, folder / name)
        fetched.unlink()
    return True
