"""Publishing a write as a dataset's next version."""

from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import bindparam, insert, update
from sqlmodel import col, select

from core.alerts.log import AlertKind, close_alert
from core.catalog.database import Transaction
from core.catalog.tables import Dataset, DatasetFile, DatasetVersion, FilePart, now
from core.datasets import ledger
from core.datasets.awaited import describe_if_awaited
from core.datasets.lookup import Published
from core.datasets.table import DataFile, Write
from core.events import Topic
from core.operations.basis import Stale
from core.restricted.access import inherit_restriction

_ADD_VERSION = insert(DatasetVersion)
_ADD_FILE = insert(DatasetFile)
_ADD_PART = insert(FilePart).from_select(
    ["file_id", "name"],
    select(DatasetFile.id, bindparam("part")).where(
        DatasetFile.name == bindparam("file"), col(DatasetFile.removed_in).is_(None)
    ),
)
_REMOVE_FILE = (
    update(DatasetFile)
    .where(col(DatasetFile.name) == bindparam("file"), col(DatasetFile.removed_in).is_(None))
    .values(removed_in=bindparam("version"))
)


class Action(StrEnum):
    APPEND = "append"
    OVERWRITE = "overwrite"
    UPSERT = "upsert"
    RESTORE = "restore"
    COMPACT = ledger.COMPACT


class MadeBy(NamedTuple):
    """The run that computed a write."""

    run_id: int
    author: str
    sources: Collection[Dataset]  # whose restrictions pass on to what it wrote


def new_dataset(transaction: Transaction, name: str, tier: str) -> Dataset:
    dataset = Dataset(name=name, tier=tier, columns=[], partition_by=[], updated_by="")
    transaction.add(dataset)
    transaction.flush()
    describe_if_awaited(transaction, dataset)
    return dataset


def publish(
    transaction: Transaction,
    dataset: Dataset,
    write: Write,
    action: Action,
    made_by: MadeBy | None = None,
    in_place_of: Mapping[str, str] | None = None,
) -> None:
    """The write's files must be on disk already. Readers see all of it, or none.

    Added files are read after all others, except those for which `in_place_of` names a file that
    the catalog lists.
    """
    run_id, author, sources = made_by or (None, transaction.actor, ())
    inherit_restriction(dataset, sources)
    dataset.version += 1
    dataset.rows += write.added.rows - sum(file.rows for file in write.removed)
    columns = [{"name": column.name, "type": column.type} for column in write.added.columns]
    partition_by = list(write.added.partition_by)
    layout = None
    if (columns, partition_by) != (dataset.columns, dataset.partition_by):
        dataset.columns, dataset.partition_by = columns, partition_by
        dataset.schema_version = dataset.version
        layout = {"columns": columns, "partition_by": partition_by}
    if action != Action.COMPACT:
        dataset.updated_at, dataset.updated_by = now(), author
        if dataset.overdue_since:
            dataset.overdue_since = None
            close_alert(transaction, AlertKind.OVERDUE, dataset.name)

    version = {
        "dataset_id": dataset.id,
        "number": dataset.version,
        "action": action,
        "rows": dataset.rows,
        "layout": layout,
        "written_at": now(),
        "written_by": author,
        "run_id": run_id,
    }
    transaction.connection().execute(_ADD_VERSION, version)
    places = in_place_of or {}
    _remove_files(transaction, dataset, write.removed)
    _add_files(transaction, dataset, write.added.files, places)
    published = Published(dataset.id, dataset.version, write, comes_last=not places)
    transaction.announce(Topic.DATASET_WRITTEN, dataset.name, published)
    transaction.announce(Topic.WORKSPACE_CHANGED)


def _remove_files(transaction: Transaction, dataset: Dataset, files: Sequence[DataFile]) -> None:
    removals = [{"file": file.name, "version": dataset.version} for file in files]
    if files and transaction.connection().execute(_REMOVE_FILE, removals).rowcount != len(files):
        # The rows are in another file by now, where they would stay beside their replacements.
        raise Stale(
            f"`{dataset.name}` was rewritten in the meantime. Nothing was changed.",
            hint="Try again.",
        )


def _add_files(
    transaction: Transaction, dataset: Dataset, files: Sequence[DataFile], places: Mapping[str, str]
) -> None:
    additions = [
        {
            "dataset_id": dataset.id,
            "name": file.name,
            "added_in": dataset.version,
            "partition": file.partition,
            "description": ledger.description(transaction, file, places.get(file.name)),
        }
        for file in files
    ]
    parts = [
        {"file": file.name, "part": part}
        for file in files
        if file.masked
        for part in {file.stored_in, *(mask.file for mask in file.masks)}
    ]
    for statement, rows in ((_ADD_FILE, additions), (_ADD_PART, parts)):
        if rows:
            transaction.connection().execute(statement, rows)
