"""What each kind of definition reads and produces, whether it is stored or still on a card."""

from collections.abc import Iterable

from core.apps.definition import AppDefinition
from core.landscape.graph import Flow, Kind
from core.pipelines.definition import Definition
from core.sources.syncs.definition import SyncDefinition


def pipeline_flow(pipeline: Definition) -> Flow:
    written = [pipeline.destination.dataset] if pipeline.destination else []
    return Flow(
        Kind.PIPELINE.id(pipeline.name),
        Kind.DATASET.ids(pipeline.datasets),
        Kind.DATASET.ids(written),
    )


def app_flow(app: AppDefinition, outputs: Iterable[str]) -> Flow:
    return Flow(Kind.APP.id(app.name), Kind.DATASET.ids(app.datasets), Kind.DATASET.ids(outputs))


def sync_flow(sync: SyncDefinition) -> Flow:
    return Flow(
        Kind.SYNC.id(sync.name),
        Kind.CONNECTION.ids([sync.connection]) + Kind.DATASET.ids(sync.datasets_read),
        Kind.CONNECTION.ids([sync.target]) + Kind.DATASET.ids(sync.datasets_written),
    )


def external_flow(dataset: str, connection: str) -> Flow:
    return Flow(Kind.DATASET.id(dataset), [Kind.CONNECTION.id(connection)], [])


def feeder_flow(kind: Kind, name: str, dataset: str) -> Flow:
    return Flow(kind.id(name), [], [Kind.DATASET.id(dataset)])
