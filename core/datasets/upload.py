"""Loading an uploaded file into a dataset."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, InstanceOf, WithJsonSchema

from core.catalog.database import Transaction
from core.catalog.tables import Dataset
from core.datasets.lookup import find_dataset, layout_of, live_files
from core.datasets.readers.files import read_file
from core.datasets.readers.options import ReadOptions
from core.datasets.schema import SchemaMismatch
from core.datasets.store import partition_columns
from core.datasets.table import Table, Write
from core.datasets.versions import Action, new_dataset, publish
from core.errors import NameTaken, counted, listed
from core.names import Name
from core.operations.basis import Reliance, on_schema
from core.operations.definition import Context, change
from core.operations.plan import Effect, Plan, Preview
from core.pipelines.graph import require_writable
from core.pipelines.triggers import start_triggered_runs
from core.sql.columns import Column, fold


@dataclass(frozen=True)
class ReceivedFile:
    """A file that the server itself wrote. No JSON can make one, so no caller can name a path."""

    path: Path


class Upload(ReadOptions, frozen=True):
    file: Annotated[
        InstanceOf[ReceivedFile], WithJsonSchema({"type": "string", "format": "binary"})
    ]
    dataset: Name
    mode: Literal["create", "append", "overwrite", "replace"] = "create"
    partition_by: str = Field("", description="Column names with commas between. It is kept.")


class Uploaded(BaseModel):
    dataset: str
    version: int
    rows: int = Field(description="The rows read from this file.")
    columns: list[Column]
    notes: list[str]


class Load(Effect, frozen=True):
    dataset: str
    table: Table
    overwrite: bool
    notes: list[str]

    def apply(self, transaction: Transaction) -> Uploaded:
        require_writable(transaction, self.dataset)
        dataset = find_dataset(transaction, self.dataset)
        dataset = dataset or new_dataset(transaction, self.dataset, "Bronze")
        write = Write(self.table, live_files(transaction, dataset) if self.overwrite else ())
        publish(transaction, dataset, write, Action.OVERWRITE if self.overwrite else Action.APPEND)
        start_triggered_runs(transaction, dataset, write.partitions)
        return Uploaded(
            dataset=dataset.name,
            version=dataset.version,
            rows=self.table.rows,
            columns=list(self.table.columns),
            notes=self.notes,
        )

    def kept_files(self) -> list[str]:
        return self.table.file_names


@change(chat=False, agents=False)
def upload(context: Context, arguments: Upload) -> Plan[Load]:
    """Load a CSV file into a dataset. `append` and `overwrite` keep its columns, and `replace`
    starts afresh. All three create it if it is missing."""
    workspace, name = context.workspace, arguments.dataset
    with workspace.catalog.read() as session:
        require_writable(session, name)
        dataset = find_dataset(session, name)
    if dataset and arguments.mode == "create":
        raise NameTaken(
            f"There is already a dataset `{name}`.",
            hint="Use the mode `append` or `overwrite`, or another name.",
        )
    partition_by = _partitioning(arguments, dataset)

    with workspace.heavy.connection() as connection:

        def write(select: str, columns: list[Column]) -> Table:
            keys = tuple(key.name for key in partition_columns(columns, partition_by))
            return workspace.store.write(connection, select, Table(tuple(columns), keys))

        existing = layout_of(dataset).columns if dataset and arguments.mode != "replace" else None
        table, notes = read_file(
            connection,
            arguments.file.path,
            arguments,
            existing,
            write,
            workspace.settings.unpacked_mb,
        )

    return Plan[Load](
        preview=Preview(summary=f"Upload {counted(table.rows, 'row')} to `{name}`"),
        basis=[on_schema(dataset) if dataset else Reliance(on="schema", name=name)],
        effect=Load(dataset=name, table=table, overwrite=arguments.mode != "append", notes=notes),
    )


def _partitioning(arguments: Upload, dataset: Dataset | None) -> list[str]:
    asked = [name.strip() for name in arguments.partition_by.split(",") if name.strip()]
    if dataset is None or arguments.mode == "replace" or (asked and arguments.mode == "overwrite"):
        return asked
    if asked and set(map(fold, asked)) != set(map(fold, dataset.partition_by)):
        current = listed(dataset.partition_by) if dataset.partition_by else "nothing"
        raise SchemaMismatch(
            f"`{dataset.name}` is partitioned by {current}, not by {listed(asked)}.",
            hint="Only an overwrite can change the partitioning.",
        )
    return dataset.partition_by
