"""Finding datasets by name, and the files of their versions."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import bindparam
from sqlmodel import Session, col, or_, select

from core.catalog.database import Catalog, find_named
from core.catalog.tables import Dataset, DatasetFile, DatasetVersion
from core.datasets.table import DataFile, Table, Write
from core.errors import Refusal, did_you_mean
from core.events import Event
from core.sql.columns import Column

ALL_DATASETS = select(Dataset).where(col(Dataset.deleted_at).is_(None))
_BY_NAME = ALL_DATASETS.where(Dataset.name == bindparam("name"))
_OURS = DatasetFile.dataset_id == bindparam("dataset")
_LIVE = col(DatasetFile.removed_in).is_(None)
_FILES = select(DatasetFile.name, DatasetFile.description).where(_OURS)
_LIVE_FILES = _FILES.where(_LIVE)
_LIVE_PARTITIONS = select(DatasetFile.partition).where(_OURS, _LIVE).distinct()
_ADDED_BETWEEN = _FILES.where(
    col(DatasetFile.added_in).between(bindparam("after") + 1, bindparam("version")),
    or_(_LIVE, col(DatasetFile.removed_in) > bindparam("version")),
).order_by(col(DatasetFile.added_in), col(DatasetFile.id))
_REMOVED_BETWEEN = _FILES.where(
    col(DatasetFile.removed_in).between(bindparam("after") + 1, bindparam("version"))
)
_WRITE_AFTER = (
    select(DatasetVersion.number)
    .where(DatasetVersion.dataset_id == bindparam("dataset"), DatasetVersion.action != "compact")
    .where(DatasetVersion.number > bindparam("after"))
    .limit(1)
)


class DatasetNotFound(Refusal):
    """No dataset has that name."""

    status = 404


def find_dataset(session: Session, name: str) -> Dataset | None:
    return find_named(session, _BY_NAME, name)


def require_dataset(session: Session, name: str) -> Dataset:
    if dataset := find_dataset(session, name):
        return dataset
    names = (dataset.name for dataset in session.exec(ALL_DATASETS))
    raise DatasetNotFound(f"There is no dataset `{name}`.", hint=did_you_mean(name, names))


def require_datasets(session: Session, names: Iterable[str]) -> dict[str, Dataset]:
    return {name: require_dataset(session, name) for name in dict.fromkeys(names)}


def layout_of(dataset: Dataset) -> Table:
    """The columns and partitioning, without files."""
    return Table(tuple(Column(**each) for each in dataset.columns), tuple(dataset.partition_by))


def live_files(session: Session, dataset: Dataset) -> tuple[DataFile, ...]:
    """The current files as this session sees them, which a write must use to replace them all."""
    found = session.exec(_LIVE_FILES, params={"dataset": dataset.id})
    return tuple(DataFile.model_validate_json(description) for _, description in found)


def live_partitions(session: Session, dataset: Dataset) -> list[str]:
    return list(session.exec(_LIVE_PARTITIONS, params={"dataset": dataset.id}))


def rows_unchanged_since(session: Session, dataset: Dataset, version: int) -> bool:
    """Whether only compactions came after that version. Its files may have been replaced."""
    if version == dataset.version:
        return True
    if not dataset.oldest_version - 1 <= version < dataset.version:
        return False
    return not session.exec(_WRITE_AFTER, params={"dataset": dataset.id, "after": version}).first()


@dataclass(frozen=True, eq=False)
class Published:
    dataset_id: int
    version: int
    write: Write


class Snapshots:
    """The files of a committed version. Catching up costs only what has changed since."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._newest: dict[int, tuple[int, dict[str, DataFile]]] = {}

    def notice(self, event: Event) -> None:
        """A commit in this process says what it changed, which spares reading that back."""
        if isinstance(published := event.detail, Published):
            known, files = self._newest.get(published.dataset_id, (0, {}))
            if known == published.version - 1:
                files = files | {file.name: file for file in published.write.added.files}
                for file in published.write.removed:
                    del files[file.name]
                self._newest[published.dataset_id] = (published.version, files)

    def table(self, dataset: Dataset) -> Table:
        known, files = self._newest.get(dataset.id, (0, {}))
        if known != dataset.version:
            after, files = (known, dict(files)) if known < dataset.version else (0, {})
            span = {"dataset": dataset.id, "after": after, "version": dataset.version}
            with self._catalog.read() as session:
                for name, _ in session.exec(_REMOVED_BETWEEN, params=span) if after else ():
                    files.pop(name, None)
                for name, description in session.exec(_ADDED_BETWEEN, params=span):
                    files[name] = DataFile.model_validate_json(description)
            if known < dataset.version:
                self._newest[dataset.id] = (dataset.version, files)
        return layout_of(dataset).holding(files.values())
