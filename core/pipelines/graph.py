"""The graph of deployed pipelines and of apps: one producer for each dataset, and no cycles."""

from collections import defaultdict, deque
from collections.abc import Container, Iterable, Mapping, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

from sqlalchemy import bindparam
from sqlmodel import Session, col, select

from core.apps.definition import OUTPUT_PREFIX
from core.catalog.tables import (
    App,
    AppInput,
    AppOutput,
    DatasetKind,
    DeployedSource,
    Pipeline,
    PipelineVersion,
)
from core.datasets.lookup import find_dataset
from core.errors import Refusal, listed
from core.pipelines.definition import Definition, load_definition
from core.restricted.access import require_readable
from core.sources.folders import tables as folders
from core.sources.syncs import tables as syncs
from core.sources.webhooks import tables as webhooks

_PRODUCER = select(Pipeline.name).where(Pipeline.produces == bindparam("dataset"))
_EDGES = select(DeployedSource.dataset, Pipeline.name, Pipeline.produces).join(Pipeline)
_APP_EDGES = (
    select(AppInput.dataset, App.name, AppOutput.dataset)
    .select_from(AppInput)
    .join(App)
    .join(AppOutput)
)
_APP_OUTPUT = (
    select(App.name, AppOutput.dataset_id)
    .join(AppOutput)
    .where(AppOutput.dataset == bindparam("dataset"))
)
_WORKING = (
    select(Pipeline.name, PipelineVersion.definition)
    .join(PipelineVersion)
    .where(PipelineVersion.number == Pipeline.working_version, col(Pipeline.deleted_at).is_(None))
)


class DatasetHasProducer(Refusal):
    """Something else writes this dataset, and a dataset has one producer."""

    status = 409


class DatasetNotMaterialized(Refusal):
    """A registered or external dataset has no versions, and cannot be written."""

    status = 409


class DatasetInUse(Refusal):
    """Pipelines, apps, syncs, webhooks or file processors read or write this dataset."""

    status = 409


class PipelineCycle(Refusal):
    """The pipeline would feed its own sources."""

    status = 409


class Edge(NamedTuple):
    source: str
    pipeline: str
    destination: str
    is_app: bool = False  # `pipeline` then names an app

    @property
    def names(self) -> tuple[str, str]:
        return self.pipeline, self.destination


def producer_of(session: Session, dataset: str) -> str | None:
    return session.exec(_PRODUCER, params={"dataset": dataset}).first()


def publisher_of(session: Session, dataset: str, *, or_reserved: bool = False) -> str | None:
    """The app that has published this dataset or, with `or_reserved`, is going to."""
    found = session.exec(_APP_OUTPUT, params={"dataset": dataset}).first()
    return found[0] if found and (found[1] or or_reserved) else None


def require_no_publisher(session: Session, dataset: str, *, or_reserved: bool = False) -> None:
    if app := publisher_of(session, dataset, or_reserved=or_reserved):
        raise DatasetHasProducer(
            f"`{dataset}` is an output of the app `{app}`, which replaces it on every run.",
            hint="Write to another dataset.",
        )


def require_writable(
    session: Session, dataset: str, besides: Container[str] = (), *, by_sync: str | None = None
) -> None:
    if existing := find_dataset(session, dataset):
        require_readable(existing)
    if existing and existing.kind != DatasetKind.MATERIALIZED:
        raise DatasetNotMaterialized(
            f"`{dataset}` is {existing.kind}: it is read in place, and cannot be written.",
            hint="Write to another dataset.",
        )
    if dataset.startswith(OUTPUT_PREFIX):
        require_no_publisher(session, dataset)
    if (producer := producer_of(session, dataset)) and producer not in besides:
        raise DatasetHasProducer(
            f"`{dataset}` is written by the pipeline `{producer}`.",
            hint="Write to another dataset, or change or delete that pipeline first.",
        )
    require_no_sync(session, dataset, besides=by_sync)


def require_no_sync(session: Session, dataset: str, besides: str | None = None) -> None:
    if (sync := syncs.writer_of(session, dataset)) and sync != besides:
        raise DatasetHasProducer(
            f"`{dataset}` is written by the sync `{sync}`.",
            hint="Change or delete that sync first.",
        )


def working_definitions(session: Session) -> list[Definition]:
    return [load_definition(stored) for _, stored in session.exec(_WORKING)]


def users_of(session: Session, dataset: str) -> set[str]:
    users = {edge.pipeline for edge in edges(session) if edge.source == dataset}
    users |= {
        name
        for name, stored in session.exec(_WORKING)
        if dataset in load_definition(stored).datasets
    }
    if producer := producer_of(session, dataset) or publisher_of(session, dataset):
        users.add(producer)
    return users.union(feeders_of(session, dataset), syncs.using_dataset(session, dataset))


def feeders_of(session: Session, dataset: str) -> list[str]:
    """The webhooks and file processors that load into it."""
    return [*webhooks.feeding(session, dataset), *folders.feeding(session, dataset)]


def require_unused(session: Session, dataset: str) -> None:
    if users := users_of(session, dataset):
        raise DatasetInUse(
            f"`{dataset}` is used by {listed(sorted(users))}.",
            hint="Delete them, or take the dataset out of them, first.",
        )


def edges(session: Session, changed: Mapping[str, Definition | None] | None = None) -> list[Edge]:
    """The graph as it stands, or with these pipelines deployed anew (None takes one out)."""
    changed = changed or {}
    return [
        *(
            Edge(source, name, str(produces))
            for source, name, produces in session.exec(_EDGES)
            if name not in changed
        ),
        *(
            Edge(source, each.name, each.destination.dataset)
            for each in changed.values()
            if each and each.destination
            for source in each.datasets
        ),
        *(Edge(*found, is_app=True) for found in session.exec(_APP_EDGES)),
    ]


def reachable(graph: Iterable[Edge], *datasets: str) -> list[Edge]:
    """The edges that lead on from the datasets, nearest first."""
    leaving = defaultdict(list)
    for edge in graph:
        leaving[edge.source].append(edge)
    found, waiting = [], deque(datasets)
    while waiting:
        for edge in leaving.pop(waiting.popleft(), []):
            found.append(edge)
            waiting.append(edge.destination)
    return found


def names_after(graph: Iterable[Edge], *datasets: str) -> list[str]:
    return list(dict.fromkeys(name for edge in reachable(graph, *datasets) for name in edge.names))


def downstream_names(session: Session, dataset: str, besides: str) -> list[str]:
    return names_after(edges(session, {besides: None}), dataset)


def upstream_first(graph: Iterable[Edge], pipelines: Mapping[str, str]) -> list[str]:
    """Orders pipelines, given by their destinations. The graph must have no cycle."""
    order: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(pipelines, ()))
    for edge in graph:
        order.add(edge.destination, edge.source)
    return [pipelines[dataset] for dataset in order.static_order() if dataset in pipelines]


def cycle_through(graph: Sequence[Edge], own: Edge) -> str | None:
    """The way from an edge's destination back to its pipeline or app, if there is one."""
    paths = {own.destination: " -> ".join(own.names)}
    for edge in reachable(graph, own.destination):
        if (edge.pipeline, edge.is_app) == (own.pipeline, own.is_app):
            return f"`{own.pipeline}` would feed itself: {paths[edge.source]} -> {own.pipeline}."
        paths.setdefault(edge.destination, " -> ".join((paths[edge.source], *edge.names)))
    return None
