"""A backup is a folder: a catalog in SQLite, the secret key, data files, and their checksums."""

import hashlib
from datetime import datetime
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, StringConstraints, ValidationError

from core.errors import Refusal, counted
from core.storage.files import DATA

MANIFEST = "backup.json"
CATALOG = "catalog.sqlite"  # not a data folder's name for it, so that no server opens a backup
FORMAT = 1

_Path = Annotated[str, StringConstraints(pattern=rf"^({DATA}/)?\w[\w.-]*$")]


class NotABackup(Refusal):
    """The folder is not a backup."""


class BackupDamaged(Refusal):
    """The backup is not as it was written."""


class NewerBackup(Refusal):
    """This backup was written by a newer release of Sluicegate. Upgrade to restore it."""


class _Versioned(BaseModel):
    format: int


class Manifest(_Versioned):
    release: str
    taken_at: datetime
    size: int
    sha256: dict[_Path, str]

    @property
    def data_files(self) -> list[str]:
        return [path.removeprefix(f"{DATA}/") for path in self.sha256 if "/" in path]

    @classmethod
    def of(cls, backup: Path) -> Self:
        if not (backup / MANIFEST).is_file():
            raise NotABackup(
                f"{backup} has no {MANIFEST}.", hint="Name a folder that `sluicegate backup` wrote."
            )
        written = (backup / MANIFEST).read_bytes()
        try:
            if _Versioned.model_validate_json(written).format > FORMAT:
                raise NewerBackup
            return cls.model_validate_json(written)
        except ValidationError:
            raise BackupDamaged(f"{backup / MANIFEST} cannot be read.") from None

    def verify(self, backup: Path, needed: set[str]) -> None:
        bad = [
            path
            for path in sorted(needed)
            if not (backup / path).is_file() or checksum(backup / path) != self.sha256.get(path)
        ]
        if bad:
            raise BackupDamaged(
                f"{backup} has {counted(len(bad), 'missing or altered file')}, such as {bad[0]}.",
                hint="Nothing was restored.",
            )


def checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
