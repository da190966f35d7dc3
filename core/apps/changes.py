"""The effects that save, run and delete an app."""

from collections.abc import Container

from pydantic import BaseModel
from sqlmodel import Session, col, delete

from core.alerts.log import AlertKind, close_alert
from core.apps.definition import AppDefinition
from core.apps.lookup import definition_of, find_app, require_app
from core.apps.queue import enqueue_app, require_idle, reset_app_schedule
from core.catalog.database import Transaction
from core.catalog.tables import App, AppInput, AppOutput, DatasetKind, Trigger, now
from core.datasets.lookup import find_dataset, require_datasets
from core.errors import InvalidArguments, NameTaken, Refusal, listed
from core.events import Topic
from core.operations.plan import Done, Effect
from core.pipelines.graph import (
    DatasetHasProducer,
    Edge,
    cycle_through,
    edges,
    feeders_of,
    producer_of,
    require_no_publisher,
    require_no_sync,
)
from core.restricted.access import require_readable
from core.runs.operations import Started


class AppInputNotVersioned(Refusal):
    """Only materialized datasets can be bound to an app."""


class AppInputCycle(Refusal):
    """The binding would make the app feed its own input."""

    status = 409


class AppDisabled(Refusal):
    """The app is disabled."""

    status = 409


class SavedApp(BaseModel):
    outputs: list[str]


def require_same_type(current: AppDefinition, wanted: str) -> None:
    if wanted != current.type:
        raise InvalidArguments(
            f"`{current.name}` is a {current.type}, and an app's type cannot change."
        )


def check_app(
    session: Session, definition: AppDefinition, is_new: bool, awaited: Container[str] = ()
) -> None:
    """Holds when the change is planned, and again when it is applied. `awaited` inputs need not
    exist yet."""
    name, outputs = definition.name, definition.output_datasets.values()
    if not is_new:
        require_idle(session, require_app(session, name))
    elif find_app(session, name):
        raise NameTaken(f"There is already an app `{name}`.", hint="Configure that one.")
    own = [Edge(source, name, output, True) for source in definition.datasets for output in outputs]
    others = (edge for edge in edges(session) if (edge.pipeline, edge.is_app) != (name, True))
    graph = [*others, *own]
    if cycle := next(filter(None, (cycle_through(graph, edge) for edge in own)), None):
        raise AppInputCycle(cycle)
    present = (
        each for each in definition.datasets if each not in awaited or find_dataset(session, each)
    )
    for dataset in require_datasets(session, present).values():
        require_readable(dataset)
        if dataset.kind != DatasetKind.MATERIALIZED:
            raise AppInputNotVersioned(
                f"`{dataset.name}` is {dataset.kind}, so a run could not read one version of it.",
                hint="Bind a pipeline's copy of it.",
            )
    for output in outputs if is_new else ():
        require_no_publisher(session, output, or_reserved=True)
        require_no_sync(session, output)
        if writers := [*filter(None, [producer_of(session, output)]), *feeders_of(session, output)]:
            raise DatasetHasProducer(
                f"The output `{output}` is written by {listed(writers)}.",
                hint="Name the app otherwise.",
            )


class SaveApp(Effect, frozen=True):
    definition: AppDefinition
    is_new: bool
    awaited: list[str] = []

    def apply(self, transaction: Transaction) -> SavedApp:
        definition, outputs = self.definition, list(self.definition.output_datasets.values())
        check_app(transaction, definition, self.is_new, self.awaited)
        if self.is_new:
            transaction.add(App(name=definition.name, definition="", outputs=[], ever_read=[]))
        app = require_app(transaction, definition.name)
        if self.is_new:
            transaction.add_all(AppOutput(dataset=name, app_id=app.id) for name in outputs)
        app.definition, app.outputs = definition.model_dump_json(), outputs
        app.ever_read = sorted({*app.ever_read, *definition.datasets})
        _unbind(transaction, app)
        triggering = {each.dataset for each in definition.inputs if each.trigger_on_update}
        transaction.add_all(
            AppInput(
                app_id=app.id, dataset=name, triggers=definition.enabled and name in triggering
            )
            for name in definition.datasets
        )
        app.revision += 1
        app.last_change = f"{transaction.actor} {'created' if self.is_new else 'configured'} it"
        reset_app_schedule(transaction, app, now())
        transaction.announce(Topic.APPS_CHANGED)
        return SavedApp(outputs=outputs)


def require_enabled(app: App) -> None:
    if not definition_of(app).enabled:
        raise AppDisabled(
            f"`{app.name}` is disabled.", hint="Enable it on its page, or set its `enabled`."
        )


class RunApp(Effect, frozen=True):
    app_id: int

    def apply(self, transaction: Transaction) -> Started:
        return Started(run_id=enqueue_app(transaction, self.app_id, Trigger.MANUAL).id)


class DeleteApp(Effect, frozen=True):
    name: str

    def apply(self, transaction: Transaction) -> Done:
        app = require_app(transaction, self.name)
        require_idle(transaction, app)
        _unbind(transaction, app)
        transaction.exec(delete(AppOutput).where(col(AppOutput.app_id) == app.id))
        close_alert(transaction, AlertKind.APP_RUN, app.name)
        app.deleted_at, app.next_run_at = now(), None
        transaction.announce(Topic.APPS_CHANGED)
        return Done()


def _unbind(transaction: Transaction, app: App) -> None:
    transaction.exec(delete(AppInput).where(col(AppInput.app_id) == app.id))
