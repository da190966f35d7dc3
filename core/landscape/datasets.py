"""Datasets, and the connections that external ones are read through."""

from typing import Any

from sqlalchemy import Row
from sqlmodel import Session

from core.catalog.tables import Dataset, DatasetKind
from core.datasets.lookup import dataset_rows
from core.errors import counted
from core.landscape.flows import external_flow
from core.landscape.graph import Graph, Kind, Tone

_DRAWN = dataset_rows(
    *(Dataset.name, Dataset.kind, Dataset.tier, Dataset.rows),
    *(Dataset.updated_at, Dataset.overdue_since, Dataset.location),
)


def add_datasets(session: Session, graph: Graph) -> None:
    for dataset in session.connection().execute(_DRAWN):
        at = dataset.updated_at if dataset.kind == DatasetKind.MATERIALIZED else None
        graph.add(Kind.DATASET.id(dataset.name), *_dataset_state(dataset), at=at, tier=dataset.tier)
        if dataset.kind == DatasetKind.EXTERNAL and dataset.location:
            graph.connect(external_flow(dataset.name, dataset.location["connection"]))


def _dataset_state(dataset: Row[*tuple[Any, ...]]) -> tuple[str, Tone]:
    if dataset.overdue_since:
        return "Overdue", "warn"
    if dataset.kind != DatasetKind.MATERIALIZED:
        return dataset.kind.capitalize(), ""
    return counted(dataset.rows, "row"), ""
