"""Publishing a file that has been read."""

from pydantic import BaseModel, Field

from core.catalog.database import Transaction
from core.catalog.tables import Dataset, now
from core.datasets.loading.duplicates import earlier_load
from core.datasets.loading.options import Mode
from core.datasets.loading.saved import Options, save
from core.datasets.loading.tables import LoadedContent
from core.datasets.lookup import find_dataset, live_files
from core.datasets.partitions import as_partition_value
from core.datasets.table import DataFile, Table, Write, canonical, parse_values
from core.datasets.versions import Action, new_dataset, publish
from core.operations.basis import Stale
from core.operations.plan import Effect, Touched
from core.pipelines.graph import require_writable
from core.pipelines.triggers import start_triggered_runs
from core.sql.columns import Column

_ACTIONS = {Mode.APPEND: Action.APPEND, Mode.UPSERT: Action.UPSERT}


class Uploaded(BaseModel):
    dataset: str
    version: int
    rows: int = Field(description="The rows read from this file.")
    rows_replaced: int = Field(description="The dataset's rows that made way for them.")
    columns: list[Column]
    notes: list[str]


class Load(Effect, frozen=True):
    dataset: str
    mode: Mode
    write: Write
    rows: int
    named_day: dict[str, str]
    digest: str
    must_be_new: bool
    to_save: Options
    notes: list[str]

    def apply(self, transaction: Transaction) -> Uploaded:
        require_writable(transaction, self.dataset)
        dataset = find_dataset(transaction, self.dataset)
        dataset = dataset or new_dataset(transaction, self.dataset, "Bronze")
        if self.must_be_new and earlier_load(transaction, dataset.id, self.digest):
            raise Stale("The same content was loaded in the meantime.")
        rows_before = dataset.rows
        write = Write(self.write.added, self._replaced(transaction, dataset))
        publish(transaction, dataset, write, _ACTIONS.get(self.mode, Action.OVERWRITE))
        start_triggered_runs(transaction, dataset, write.partitions)
        if self.mode == Mode.REPLACE:
            dataset.loading = None
        save(dataset, self.to_save)
        transaction.merge(
            LoadedContent(
                dataset_id=dataset.id, digest=self.digest, version=dataset.version, loaded_at=now()
            )
        )
        return Uploaded(
            dataset=dataset.name,
            version=dataset.version,
            rows=self.rows,
            rows_replaced=rows_before + self.rows - dataset.rows,
            columns=list(write.added.columns),
            notes=self.notes,
        )

    def kept_files(self) -> list[str]:
        return self.write.added.file_names

    def touches(self) -> Touched:
        return Touched(datasets=[self.dataset])

    def _replaced(self, transaction: Transaction, dataset: Dataset) -> tuple[DataFile, ...]:
        """Whole files are chosen only now, so that an overwrite need not rely on a version."""
        if self.mode in (Mode.APPEND, Mode.UPSERT):
            return self.write.removed
        files, added = live_files(transaction, dataset), self.write.added
        if self.mode != Mode.OVERWRITE_PARTITIONS:
            return files
        held = {_respelled(file.partition, added) for file in added.files}
        held.add(canonical(self.named_day))  # a day's file with no rows empties that day
        return tuple(file for file in files if _respelled(file.partition, added) in held)


def _respelled(partition: str, layout: Table) -> str:
    """Files from before a column was widened have 5 where later ones have 5.00."""
    types = {column.name: column.type for column in layout.columns}
    values = parse_values(partition)
    return canonical({name: as_partition_value(types[name], values[name]) for name in values})
