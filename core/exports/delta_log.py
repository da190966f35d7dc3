"""A Delta table's log. `deltalake` reads it and writes its checkpoints. Commits are written here,
since that library cannot commit a change of files that it did not write itself."""

import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from core.datasets.table import DataFile
from core.exports.delta_schema import Json

if TYPE_CHECKING:
    from deltalake import DeltaTable

CHECKPOINT_EVERY = 20
KEPT_COMMITS = 100  # a multiple of that, so that the oldest one has a checkpoint
_VERSION = "sluicegateVersion"
# Checkpoints list removed files for this long, and a busy table removes many.
_CONFIGURATION = {"delta.deletedFileRetentionDuration": "interval 1 hours"}
_WITH_NAIVE_TIMESTAMPS = {
    "minReaderVersion": 3,
    "minWriterVersion": 7,
    "readerFeatures": ["timestampNtz"],
    "writerFeatures": ["timestampNtz"],
}
_PLAIN = {"minReaderVersion": 1, "minWriterVersion": 2}


class DeltaLog:
    """The log as it stands on disk. Nothing else is remembered, so a restart needs no care."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._log = folder / "_delta_log"
        self._table = self._load()

    @property
    def is_sound(self) -> bool:
        """False where the log is missing or damaged, or another writer has changed the table."""
        return self._table is not None

    def commit(self, schema: Json, files: Mapping[str, DataFile], version: int) -> set[str]:
        """Makes these the table's files, by path, and gives the paths that it no longer has."""
        table, now = self._table, round(time.time() * 1000)
        before = set(table.get_add_actions()["path"].to_pylist()) if table else set()
        removed = before - set(files)
        actions = [
            *self._describe(schema, now),
            *(
                {"remove": {"path": path, "deletionTimestamp": now, "dataChange": True}}
                for path in removed
            ),
            *(self._add(path, file, now) for path, file in files.items() if path not in before),
        ]
        if actions:
            about = {"timestamp": now, "operation": "WRITE", _VERSION: version}
            self._write(table.version() + 1 if table else 0, [{"commitInfo": about}, *actions])
        return removed

    def _load(self) -> "DeltaTable | None":
        from deltalake import DeltaTable  # the extra, which most servers never load
        from deltalake.exceptions import DeltaError

        try:
            table = DeltaTable(self._folder)
            return table if self._wrote_last(table.version()) else None
        except (DeltaError, FileNotFoundError, json.JSONDecodeError):
            return None

    def _wrote_last(self, newest: int) -> bool:
        """A VACUUM's commits change no rows, so they do not count."""
        for number in range(newest, -1, -1):
            with self._commit_path(number).open(encoding="utf-8") as file:
                about = json.loads(file.readline()).get("commitInfo", {})
            if not about.get("operation", "").startswith("VACUUM"):
                return _VERSION in about
        return False

    def _commit_path(self, number: int) -> Path:
        return self._log / f"{number:020}.json"

    def _describe(self, schema: Json, now: int) -> list[Json]:
        table = self._table
        if table and json.loads(table.schema().to_json()) == schema:
            return []
        metadata: Json = {
            "id": table.metadata().id if table else str(uuid4()),
            "name": self._folder.name,
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps(schema),
            "partitionColumns": [],  # our files hold those columns, and Delta's do not
            "configuration": _CONFIGURATION,
            "createdTime": table.metadata().created_time if table else now,
        }
        actions: list[Json] = [{"metaData": metadata}]
        if '"timestamp_ntz"' in json.dumps(schema):
            actions.append({"protocol": _WITH_NAIVE_TIMESTAMPS})
        elif not table:
            actions.append({"protocol": _PLAIN})
        return actions

    def _add(self, path: str, file: DataFile, now: int) -> Json:
        added = {
            "path": path,
            "partitionValues": {},
            "size": (self._folder / path).stat().st_size,
            "modificationTime": now,
            "dataChange": True,
            "stats": json.dumps({"numRecords": file.rows}),
        }
        return {"add": added}

    def _write(self, number: int, actions: list[Json]) -> None:
        self._log.mkdir(exist_ok=True)
        draft = self._folder / "_next_commit"
        draft.unlink(missing_ok=True)
        with draft.open("w", encoding="utf-8") as file:
            file.writelines(f"{json.dumps(action)}\n" for action in actions)
            file.flush()
            os.fsync(file.fileno())
        # Unlike a rename, a link fails if another writer has taken the number.
        self._commit_path(number).hardlink_to(draft)
        draft.unlink()
        if self._table and number % CHECKPOINT_EVERY == 0:
            self._table.update_incremental()
            self._table.create_checkpoint()
            for path in sorted(self._log.glob("[0-9]*")):
                if int(path.name[:20]) < number - KEPT_COMMITS:
                    path.unlink()
