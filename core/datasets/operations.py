"""Listing, querying and deleting datasets."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from core.alerts.log import AlertKind, close_alert
from core.catalog.database import Transaction
from core.catalog.tables import Dataset, now
from core.datasets.lookup import (
    ALL_DATASETS,
    require_dataset,
    require_datasets,
)
from core.datasets.table import parse_values
from core.datasets.views import define_macros, define_views, narrowed
from core.errors import counted
from core.events import Event, Topic
from core.names import Named, Strict
from core.operations.basis import on_data
from core.operations.definition import Context, change, read
from core.operations.plan import SAMPLE_ROWS, Done, Effect, Plan, Preview
from core.pipelines.graph import producer_of, require_unused
from core.sql.columns import Column
from core.sql.placeholders import Value
from core.sql.results import Rows, fetch
from core.sql.statement import parse_query
from core.timetable import Timetable

RowLimit = Annotated[int, Field(ge=1, le=10_000)]
DEFAULT_ROWS = 1000
_PARTITIONS_SHOWN = 5


class DatasetSummary(BaseModel):
    name: str
    kind: Literal["materialized"] = "materialized"
    tier: str
    version: int
    rows: int
    partition_by: list[str]
    updated_at: datetime
    overdue_since: datetime | None


class DatasetDetails(DatasetSummary):
    columns: list[Column]
    partitions: int
    last_partitions: list[dict[str, Value]]
    producer: str | None
    updated_by: str
    update_by: Timetable | None


class Search(Strict):
    contains: str = Field("", description="Only names that hold this text.")


class DatasetList(BaseModel):
    datasets: list[DatasetSummary]


@read(chat=True, agents=True)
def list_datasets(context: Context, arguments: Search) -> DatasetList:
    """List the datasets."""
    with context.workspace.catalog.read() as session:
        found = session.exec(ALL_DATASETS.order_by(Dataset.name)).all()
    return DatasetList(
        datasets=[
            DatasetSummary.model_validate(dataset, from_attributes=True)
            for dataset in found
            if arguments.contains.lower() in dataset.name
        ]
    )


@read(chat=True, agents=True)
def get_dataset(context: Context, arguments: Named) -> DatasetDetails:
    """A dataset's columns, size and partitions, and the pipeline that produces it."""
    with context.workspace.catalog.read() as session:
        dataset = require_dataset(session, arguments.name)
        producer = producer_of(session, dataset.name)
    files = context.workspace.snapshots.table(dataset).files if dataset.partition_by else ()
    partitions = sorted({file.partition for file in files})
    return DatasetDetails(
        **dataset.model_dump(include=set(DatasetDetails.model_fields)),
        partitions=len(partitions),
        last_partitions=[parse_values(each) for each in partitions[-_PARTITIONS_SHOWN:]],
        producer=producer,
    )


class Awaited(Named):
    after_version: int
    wait_seconds: float = Field(60, ge=0, le=3600)


@read(chat=False, agents=True)
async def await_dataset(context: Context, arguments: Awaited) -> DatasetSummary:
    """A dataset as soon as its version is past the given one, or when the time is up. It lets a
    script wait for a write to reach the end of a chain of pipelines."""

    def look_up() -> DatasetSummary:
        with context.workspace.catalog.read() as session:
            return DatasetSummary(**vars(require_dataset(session, arguments.name)))

    return await context.workspace.events.until(
        Event(Topic.DATASET_WRITTEN, arguments.name),
        look_up,
        lambda dataset: dataset.version > arguments.after_version,
        arguments.wait_seconds,
    )


class Sql(Strict):
    sql: str
    limit: RowLimit = DEFAULT_ROWS


@read(chat=True, agents=True)
def query(context: Context, arguments: Sql) -> Rows:
    """Run one DuckDB SELECT over the datasets, which are tables by their names. It stores
    nothing. `SUMMARIZE name` profiles a dataset's columns."""
    workspace = context.workspace
    parsed = parse_query(arguments.sql)
    with workspace.catalog.read() as session:
        datasets = require_datasets(session, (read.name for read in parsed.reads))
    tables = {name: workspace.snapshots.table(dataset) for name, dataset in datasets.items()}
    with workspace.interactive.connection() as connection:
        define_macros(connection, parsed.functions)
        define_views(connection, workspace.store, narrowed(tables, [parsed]))
        return fetch(connection, parsed.text, arguments.limit)


class DeleteDataset(Effect, frozen=True):
    name: str

    def apply(self, transaction: Transaction) -> Done:
        require_unused(transaction, self.name)
        dataset = require_dataset(transaction, self.name)
        dataset.deleted_at, dataset.update_due_at = now(), None
        close_alert(transaction, AlertKind.OVERDUE, self.name)
        return Done()


@change(chat=True, agents=False)
def delete_dataset(context: Context, arguments: Named) -> Plan[DeleteDataset]:
    """Delete a dataset that no pipeline uses."""
    workspace = context.workspace
    with workspace.catalog.read() as session:
        dataset = require_dataset(session, arguments.name)
        require_unused(session, dataset.name)
    sample = None
    if context.makes_card:
        with workspace.interactive.connection() as connection:
            rows = workspace.store.scan(workspace.snapshots.table(dataset))
            sample = fetch(connection, rows, SAMPLE_ROWS)
    preview = Preview(
        summary=f"Delete dataset `{dataset.name}`",
        consequences=[
            f"Its {counted(dataset.rows, 'row')} can no longer be queried. There is no undo."
        ],
        destructive=True,
        rows_added=0,
        rows_removed=dataset.rows,
        sample=sample,
    )
    effect = DeleteDataset(name=dataset.name)
    return Plan[DeleteDataset](preview=preview, basis=[on_data(dataset)], effect=effect)
