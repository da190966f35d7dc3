"""What any storage must do. Data files never change, and SQL can reach nothing else in it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from core.extras import require_extra

DATA = "parquet"


class Files(ABC):
    place: str  # of the data files, as DuckDB names it, with a separator at its end
    file_system: object | None = None  # for DuckDB, where it cannot read them by itself

    @abstractmethod
    def keep(self, written: Mapping[str, Path]) -> None:
        """Takes these local files under these names. They are durable when it returns."""

    @abstractmethod
    def fetch(self, name: str, to: Path) -> None:
        """Puts a data file at a local path, whole or not at all. It must not be changed there."""

    @abstractmethod
    def has(self, names: Iterable[str]) -> bool: ...

    @abstractmethod
    def discard(self, names: Iterable[str]) -> None:
        """What it cannot remove now is left for the sweep."""

    @abstractmethod
    def written_before(self, moment: float) -> Iterator[str]:
        """The data files that are older than this time."""

    @abstractmethod
    def note(self, name: str) -> bytes | None:
        """A small file beside the data files, out of SQL's reach."""

    @abstractmethod
    def put_note(self, name: str, content: bytes) -> None: ...

    def is_empty(self) -> bool:
        return next(self.written_before(float("inf")), None) is None


def open_files(data_folder: Path, storage_url: str | None) -> Files:
    if not storage_url:
        from core.storage.folder import Folder

        return Folder(data_folder / DATA)
    require_extra("cluster", "boto3", "SLUICEGATE_STORAGE_URL")
    from core.storage.bucket import Bucket

    return Bucket(storage_url)
