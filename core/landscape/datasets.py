"""Datasets, and the sources that feed them."""

from sqlmodel import Session, col, func, select

from core.catalog.tables import Dataset, DatasetKind
from core.datasets.lookup import ALL_DATASETS
from core.errors import counted
from core.landscape.flows import feeder_flow
from core.landscape.graph import Graph, Kind, Tone
from core.sources.folders.tables import FileProcessor, FileState, ProcessedFile
from core.sources.webhooks.tables import Webhook

_SET_ASIDE = (
    select(ProcessedFile.processor_id, func.count())
    .where(ProcessedFile.state == FileState.SET_ASIDE)
    .group_by(col(ProcessedFile.processor_id))
)


def add_datasets(session: Session, graph: Graph) -> None:
    for dataset in session.exec(ALL_DATASETS):
        at = dataset.updated_at if dataset.kind == DatasetKind.MATERIALIZED else None
        graph.add(Kind.DATASET.id(dataset.name), *_dataset_state(dataset), at=at, tier=dataset.tier)


def _dataset_state(dataset: Dataset) -> tuple[str, Tone]:
    if dataset.overdue_since:
        return "Overdue", "warn"
    if dataset.kind != DatasetKind.MATERIALIZED:
        return dataset.kind.capitalize(), ""
    return counted(dataset.rows, "row"), ""


def add_webhooks(session: Session, graph: Graph) -> None:
    for webhook in session.exec(select(Webhook)):
        flow = feeder_flow(Kind.WEBHOOK, webhook.name, webhook.dataset)
        graph.add(flow.id, "Listening", "good")
        graph.connect(flow)


def add_file_processors(session: Session, graph: Graph) -> None:
    set_aside = dict(session.exec(_SET_ASIDE).all())
    for processor in session.exec(select(FileProcessor)):
        flow = feeder_flow(Kind.FILE_PROCESSOR, processor.name, processor.dataset)
        state = _processor_state(processor, set_aside.get(processor.id, 0))
        graph.add(flow.id, *state, enabled=processor.enabled)
        graph.connect(flow)


def _processor_state(processor: FileProcessor, set_aside: int) -> tuple[str, Tone]:
    if not processor.enabled:
        return "Paused", "warn"
    if processor.problem:
        return "Cannot read", "bad"
    return (f"{set_aside:,} set aside", "bad") if set_aside else ("Watching", "good")
