"""What a plan relies on, and the check that none of it has moved."""

from collections.abc import Callable, Iterable
from typing import Literal

from pydantic import BaseModel
from sqlmodel import Session

from core.apps.lookup import find_app
from core.catalog.tables import App, Dataset, Pipeline
from core.datasets.lookup import find_dataset, rows_unchanged_since
from core.errors import Refusal
from core.pipelines.lookup import find_pipeline
from core.sources.connections.lookup import find_connection
from core.sources.connections.tables import Connection
from core.sources.syncs.lookup import find_sync
from core.sources.syncs.tables import Sync

_FIND_REVISED: dict[str, Callable[[Session, str], Pipeline | App | Connection | Sync | None]] = {
    "pipeline": find_pipeline,
    "app": find_app,
    "connection": find_connection,
    "sync": find_sync,
}


class Stale(Refusal):
    """Something that the change relied on has changed since, so nothing was done."""

    status = 409


class Reliance(BaseModel, frozen=True):
    """An id and a revision, both None where the plan relies on the name being free."""

    on: Literal["pipeline", "app", "connection", "sync", "schema", "data"]
    name: str
    id: int | None = None
    revision: int | None = None


def on_pipeline(pipeline: Pipeline) -> Reliance:
    return Reliance(on="pipeline", name=pipeline.name, id=pipeline.id, revision=pipeline.revision)


def on_app(app: App) -> Reliance:
    return Reliance(on="app", name=app.name, id=app.id, revision=app.revision)


def on_connection(connection: Connection) -> Reliance:
    return Reliance(
        on="connection", name=connection.name, id=connection.id, revision=connection.revision
    )


def on_sync(sync: Sync) -> Reliance:
    return Reliance(on="sync", name=sync.name, id=sync.id, revision=sync.revision)


def on_schema(dataset: Dataset) -> Reliance:
    return Reliance(on="schema", name=dataset.name, id=dataset.id, revision=dataset.schema_version)


def on_data(dataset: Dataset) -> Reliance:
    return Reliance(on="data", name=dataset.name, id=dataset.id, revision=dataset.version)


def check_basis(session: Session, basis: Iterable[Reliance]) -> None:
    if moved := [change for reliance in basis if (change := _what_moved(session, reliance))]:
        raise Stale(
            f"{' '.join(dict.fromkeys(moved))} Nothing was changed.",
            hint="Look at how things stand now, and ask again.",
        )


def _what_moved(session: Session, relied: Reliance) -> str | None:
    current, cause = Reliance(on=relied.on, name=relied.name), ""
    if find := _FIND_REVISED.get(relied.on):
        if found := find(session, relied.name):
            current = Reliance(on=relied.on, name=found.name, id=found.id, revision=found.revision)
            cause = found.last_change
    elif dataset := find_dataset(session, relied.name):
        current = on_schema(dataset) if relied.on == "schema" else on_data(dataset)
        if (relied.on, relied.id) == ("data", dataset.id) and rows_unchanged_since(
            session, dataset, relied.revision or 0
        ):
            return None
        part = (
            "changed its columns" if relied.on == "schema" else f"wrote version {dataset.version}"
        )
        cause = f"{dataset.updated_by} {part}"
    kind = "Dataset" if relied.on in ("schema", "data") else relied.on.capitalize()
    subject = f"{kind} `{relied.name}`"
    if current == relied:
        return None
    if current.id is None:
        return f"{subject} was deleted in the meantime."
    if relied.id is None:
        return f"{subject} was created in the meantime."
    if current.id != relied.id:
        return f"{subject} was deleted and created again in the meantime."
    return f"{subject} changed in the meantime: {cause}."
