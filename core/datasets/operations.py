"""Listing and describing datasets."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from core.catalog.tables import Dataset
from core.datasets.lookup import (
    ALL_DATASETS,
    require_dataset,
)
from core.datasets.table import parse_values
from core.events import Event, Topic
from core.names import Named, Strict
from core.operations.definition import Context, read
from core.pipelines.graph import producer_of
from core.sql.columns import Column
from core.sql.placeholders import Value
from core.timetable import Timetable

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
