"""A published dataset's folder: a Delta log, beside hard links to the store's files. A link costs
no disk, and whoever removes one, such as a VACUUM, leaves the store's own name for the file."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from sqlmodel import Session

from core.catalog.tables import Dataset
from core.datasets.table import DataFile, Table
from core.exports.delta_log import DeltaLog
from core.exports.delta_schema import DeltaCannotHold, delta_schema
from core.sources.syncs.tables import is_changed_by_key
from core.sql.columns import fold
from core.sql.quoting import string
from core.workspace import Workspace

_MARK = "_sluicegate_dataset"  # holds its id. A folder without one is not ours to remove.
_DAY_SECONDS = 86_400


def delta_root(workspace: Workspace) -> Path:
    return workspace.settings.data_folder / "delta"


def require_whole_files(session: Session, dataset: str) -> None:
    if is_changed_by_key(session, dataset):
        raise DeltaCannotHold(
            f"A sync changes single rows of `{dataset}`, and each change would copy whole files.",
            hint="Publish the result of a scheduled pipeline that reads it.",
        )


def withdraw(workspace: Workspace, folder: Path) -> None:
    """It is moved first, so that a reader finds all of the table or none."""
    if (folder / _MARK).exists():
        with workspace.store.draft() as doomed:
            folder.rename(doomed)


class DeltaFolder:
    def __init__(self, workspace: Workspace, dataset: Dataset) -> None:
        self._workspace = workspace
        self._mark = str(dataset.id)
        self._path = delta_root(workspace) / dataset.name
        self._live: set[str] = set()
        self._readable: dict[tuple[str, str], bool] = {}  # by the file's and the table's schema

    def follow(self, dataset: Dataset) -> None:
        with self._workspace.catalog.read() as session:
            require_whole_files(session, dataset.name)
        table = self._workspace.table(dataset)
        schema, log = delta_schema(table.columns), self._log()
        files = {self._bring(file, table): file for file in table.files}
        for path in self._only_here(log.commit(schema, files, dataset.version)):
            os.utime(path)  # its time as history starts now
        self._live = set(files)

    def tidy(self) -> None:
        """A replaced file stays for readers of older versions as long as the store keeps it."""
        kept_since = time.time() - self._workspace.settings.history_days * _DAY_SECONDS
        replaced = {path.name for path in self._path.glob("*.parquet")} - self._live
        for path in self._only_here(replaced):
            if path.stat().st_mtime < kept_since:
                path.unlink()

    def _log(self) -> DeltaLog:
        """The table starts afresh unless it is this dataset's, and as we left it."""
        mark = self._path / _MARK
        is_ours = mark.exists() and mark.read_text() == self._mark
        if is_ours and (log := DeltaLog(self._path)).is_sound:
            return log
        withdraw(self._workspace, self._path)
        self._path.parent.mkdir(exist_ok=True)
        with self._workspace.store.draft_folder() as fresh:
            (fresh / _MARK).write_text(self._mark)
            fresh.rename(self._path)
        return DeltaLog(self._path)

    def _only_here(self, names: Iterable[str]) -> list[Path]:
        """Those of the folder's files that the store does not hold."""
        gone = {name for name in names if not self._workspace.store.has([name])}
        return [path for path in self._path.iterdir() if path.name in gone] if gone else []

    def _bring(self, file: DataFile, table: Table) -> str:
        """The name under which the file's rows are now in the folder."""
        store = self._workspace.store
        as_it_is = not file.masked and self._is_readable(file, table)
        path = self._path / (file.name if as_it_is else f"{table.schema_digest}-{file.name}")
        if path.exists():
            return path.name
        if as_it_is:
            store.files.fetch(file.name, path)
        else:
            with self._workspace.heavy.connection() as connection:
                rows = store.scan(table.holding([file]))
                [converted] = store.write(connection, rows, Table(table.columns)).files
            store.files.fetch(converted.name, path)
            store.discard([converted.name])
        return path.name

    def _is_readable(self, file: DataFile, table: Table) -> bool:
        """Delta readers fill in a column that a file lacks, but not all of them convert one that
        has since been widened, and they match names by case."""
        key = (file.schema_digest, table.schema_digest)
        if key[0] != key[1] and key not in self._readable:
            with self._workspace.interactive.connection() as connection:
                path = string(self._workspace.store.path(file.name))
                described = f"DESCRIBE FROM read_parquet({path}, hive_partitioning = false)"
                held = {fold(row[0]): row[:2] for row in connection.execute(described).fetchall()}
            self._readable[key] = all(
                held.get(fold(each.name)) in (None, (each.name, each.type))
                for each in table.columns
            )
        return self._readable.get(key, True)
