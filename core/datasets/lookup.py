"""Finding datasets by name, and the files of their versions."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, bindparam
from sqlmodel import Session, col, select

from core.catalog.by_name import ByName
from core.catalog.database import Catalog
from core.catalog.tables import Dataset, DatasetFile, DatasetVersion, Pipeline, PipelineVersion
from core.datasets.ledger import COMPACT, files_at
from core.datasets.table import DataFile, Table, Write
from core.errors import Refusal
from core.events import Event
from core.restricted.access import require_readable
from core.sql.columns import Column

ALL_DATASETS = select(Dataset).where(col(Dataset.deleted_at).is_(None))
_OURS = DatasetFile.dataset_id == bindparam("dataset")
_LIVE = col(DatasetFile.removed_in).is_(None)
_LIVE_FILES = select(DatasetFile.description).where(_OURS, _LIVE)
_LIVE_PARTITIONS = select(DatasetFile.partition).where(_OURS, _LIVE).distinct()
_WRITE_AFTER = (
    select(DatasetVersion.number)
    .where(DatasetVersion.dataset_id == bindparam("dataset"), DatasetVersion.action != COMPACT)
    .where(DatasetVersion.number > bindparam("after"))
    .limit(1)
)
_PLANNED_BY = (
    select(Pipeline.name)
    .join(PipelineVersion)
    .where(PipelineVersion.number == Pipeline.working_version, col(Pipeline.deleted_at).is_(None))
    .where(PipelineVersion.destination == bindparam("name"))
)


class DatasetNotFound(Refusal):
    """No dataset has that name."""

    status = 404


def dataset_rows(*fields: Any) -> Select[*tuple[Any, ...]]:
    """Some fields of every dataset, in order of name. It is far quicker than loading them whole."""
    return ALL_DATASETS.with_only_columns(*fields).order_by(Dataset.name)


class _ByName(ByName[Dataset]):
    def _hint(self, session: Session, name: str) -> str | None:
        if planner := planned_by(session, name):
            return f"The pipeline `{planner}` has yet to write it. Deploy or run that first."
        return super()._hint(session, name)


_BY_NAME = _ByName("dataset", ALL_DATASETS, DatasetNotFound)
find_dataset, require_dataset = _BY_NAME.find, _BY_NAME.require


def planned_by(session: Session, name: str) -> str | None:
    """A pipeline whose Working version has this dataset as its destination."""
    return session.exec(_PLANNED_BY, params={"name": name}).first()


def require_datasets(session: Session, names: Iterable[str]) -> dict[str, Dataset]:
    return {name: require_dataset(session, name) for name in dict.fromkeys(names)}


def layout_of(dataset: Dataset) -> Table:
    """The columns and partitioning, without files."""
    return Table(tuple(Column(**each) for each in dataset.columns), tuple(dataset.partition_by))


def live_files(session: Session, dataset: Dataset) -> tuple[DataFile, ...]:
    """The current files as this session sees them, which a write must use to replace them all."""
    require_readable(dataset)
    found = session.exec(_LIVE_FILES, params={"dataset": dataset.id})
    return tuple(DataFile.model_validate_json(description) for description in found)


def live_partitions(session: Session, dataset: Dataset) -> list[str]:
    require_readable(dataset)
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
    comes_last: bool = True  # whether its files follow all that were there


class Snapshots:
    """The files of a committed version. Each dataset's newest are kept in memory."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._lock = threading.Lock()
        self._newest: dict[int, tuple[int, dict[str, DataFile]]] = {}

    def notice(self, event: Event) -> None:
        """A commit in this process says what it changed, which spares reading that back."""
        if isinstance(published := event.detail, Published) and published.comes_last:
            with self._lock:
                known, files = self._newest.get(published.dataset_id, (0, {}))
                if known == published.version - 1:
                    for file in published.write.removed:
                        del files[file.name]
                    files.update((file.name, file) for file in published.write.added.files)
                    self._newest[published.dataset_id] = (published.version, files)

    def table(self, dataset: Dataset) -> Table:
        require_readable(dataset)
        with self._lock:
            known, files = self._newest.get(dataset.id, (0, {}))
            table = layout_of(dataset).holding(files.values())
        if known == dataset.version:
            return table
        with self._catalog.read() as session:
            table = table.holding(files_at(session, dataset.id, dataset.version, table.files))
        with self._lock:
            if self._newest.get(dataset.id, (0, {}))[0] < dataset.version:
                files = {file.name: file for file in table.files}
                self._newest[dataset.id] = (dataset.version, files)
        return table
