"""What the catalog says of one dataset."""

from operator import itemgetter

from pydantic import Field

from core.catalog.tables import DatasetKind
from core.datasets.describing import column_descriptions
from core.datasets.listing import DatasetSummary
from core.datasets.lookup import require_dataset, rows_unchanged_since
from core.datasets.registered.paths import Location
from core.datasets.table import parse_values
from core.errors import Refusal
from core.events import Event, Topic
from core.names import Named
from core.operations.definition import Context, read
from core.pipelines.graph import producer_of, publisher_of
from core.restricted.access import only_counting
from core.sources.connections.external import ExternalSource
from core.sql.columns import Column
from core.sql.placeholders import Value
from core.timetable import Timetable

_PARTITIONS_SHOWN = 5


class DatasetDetails(DatasetSummary):
    restricted: bool
    published_as_delta: bool
    oldest_version: int
    partitions: int
    last_partitions: list[dict[str, Value]]
    producer: str | None
    app: str | None = Field(description="The app that publishes it, if one does.")
    updated_by: str
    update_by: Timetable | None
    path: str | None = Field(None, description="Where a registered dataset's files are.")
    external: ExternalSource | None = Field(None, description="What an external dataset reads.")
    read_error: str | None = Field(None, description="The code with which reading them fails.")
    columns: list[Column]
    column_descriptions: dict[str, str]


@read(chat=True, agents=True)
def get_dataset(context: Context, arguments: Named) -> DatasetDetails:
    """A dataset's columns, descriptions, size and partitions, and the pipeline that produces it."""
    with context.workspace.catalog.read() as session:
        dataset = require_dataset(session, arguments.name)
        producer, app = producer_of(session, dataset.name), publisher_of(session, dataset.name)
    with only_counting():  # `last_partitions` is blanked for whoever may not read it
        files = context.workspace.table(dataset).files if dataset.partition_by else ()
    partitions = sorted({file.partition for file in files})
    details = DatasetDetails(
        **vars(dataset) | {"column_descriptions": column_descriptions(dataset)},
        partitions=len(partitions),
        last_partitions=[parse_values(each) for each in partitions[-_PARTITIONS_SHOWN:]],
        producer=producer,
        app=app,
    )
    if dataset.kind == DatasetKind.EXTERNAL:
        details.external = ExternalSource.model_validate(dataset.location)
    if dataset.kind == DatasetKind.REGISTERED:
        details.path = Location.model_validate(dataset.location).path
        try:
            with only_counting():
                details.rows = context.workspace.table(dataset).rows
        except Refusal as refusal:
            details.read_error = refusal.code()  # its message may quote a cell
    return details


class Awaited(Named):
    after_version: int
    wait_seconds: float = Field(60, ge=0, le=3600)


@read(chat=False, agents=True)
async def await_dataset(context: Context, arguments: Awaited) -> DatasetSummary:
    """A dataset as soon as its version is past the given one, or when the time is up. It lets a
    script wait for a write to reach the end of a chain of pipelines."""

    def look_up() -> tuple[DatasetSummary, bool]:
        after = arguments.after_version
        with context.workspace.catalog.read() as session:
            dataset = require_dataset(session, arguments.name)
            written = dataset.version > after and not rows_unchanged_since(session, dataset, after)
            return DatasetSummary(**vars(dataset)), written

    event, seconds = Event(Topic.DATASET_WRITTEN, arguments.name), arguments.wait_seconds
    summary, _ = await context.workspace.events.until(event, look_up, itemgetter(1), seconds)
    return summary
