"""Publishing a run's outputs, all in one transaction, and deciding on a run that paused."""

from pydantic import TypeAdapter
from sqlmodel import Session, col, select

from core.alerts.log import AlertKind, close_alert, raise_alert
from core.apps.definition import AppDefinition
from core.apps.lookup import definition_of
from core.catalog.database import Transaction
from core.catalog.tables import App, AppOutput, Dataset, Run, RunState
from core.datasets.lookup import find_dataset, live_files, require_datasets
from core.datasets.table import Table, Write
from core.datasets.versions import Action, MadeBy, new_dataset, publish
from core.errors import NameTaken, Problem, Refusal, listed
from core.events import Topic
from core.operations.definition import Context, change
from core.operations.plan import Done, Effect, Plan, Preview
from core.pipelines.triggers import start_triggered_runs
from core.runs.operations import RunId
from core.runs.queue import end_run

OUTPUTS = TypeAdapter(dict[str, Table])


class AppRunNotFound(Refusal):
    """No app has a run with that id."""

    status = 404


class AppRunNotPaused(Refusal):
    """Only a paused run can be resumed or abandoned."""

    status = 409


class PublicationAbandoned(Refusal):
    """The run's result was discarded. The outputs are as they were."""


def unpublished_files(session: Session) -> set[str]:
    holding = col(Run.state).in_((RunState.AWAITING_PUBLICATION, RunState.PAUSED))
    results = map(OUTPUTS.validate_python, session.exec(select(Run.outputs).where(holding)))
    return {name for each in results for table in each.values() for name in table.file_names}


def taken_names(session: Session, definition: AppDefinition) -> list[str]:
    """An app also takes back what a deleted app of its name left, if nobody wrote it since."""

    def is_ours(dataset: Dataset) -> bool:
        output = session.get(AppOutput, dataset.name)
        published = output is not None and output.dataset_id == dataset.id
        return published or dataset.updated_by == _author(definition.name)

    existing = (find_dataset(session, name) for name in definition.output_datasets.values())
    return [dataset.name for dataset in existing if dataset and not is_ours(dataset)]


def publish_outputs(transaction: Transaction, run: Run) -> None:
    app = transaction.get_one(App, run.app_id)
    definition, tables = definition_of(app), OUTPUTS.validate_python(run.outputs)
    if taken := taken_names(transaction, definition):
        raise NameTaken(
            f"Another dataset is called {listed(taken)}, so nothing was published.",
            hint="Delete it and resume the publication, or abandon the publication.",
        )
    inputs = require_datasets(transaction, definition.datasets).values()
    for name, table in tables.items():
        dataset = find_dataset(transaction, name) or new_dataset(transaction, name, "Bronze")
        transaction.merge(AppOutput(dataset=name, app_id=app.id, dataset_id=dataset.id))
        write = Write(table, live_files(transaction, dataset))
        publish(
            transaction, dataset, write, Action.OVERWRITE, MadeBy(run.id, _author(app.name), inputs)
        )
        start_triggered_runs(transaction, dataset, write.partitions)
    run.rows_written = sum(table.rows for table in tables.values())
    end_run(transaction, run, RunState.SUCCEEDED)
    close_alert(transaction, AlertKind.APP_RUN, app.name)
    transaction.announce(Topic.APPS_CHANGED)


def stop_short(transaction: Transaction, run: Run, state: RunState, problem: Problem) -> None:
    """Fails the run, or pauses it with its result kept."""
    if state == RunState.PAUSED:
        run.state, run.error = state, problem.model_dump(exclude_none=True)
        transaction.announce(Topic.RUN_ENDED, run.id)
    else:
        end_run(transaction, run, state, problem)
    name = transaction.get_one(App, run.app_id).name
    headline = f"Run {run.id} of app {name} {state.lower()} with {problem.code}."
    raise_alert(transaction, AlertKind.APP_RUN, name, "", headline, str(problem))
    transaction.announce(Topic.APPS_CHANGED)


class Resume(Effect, frozen=True):
    id: int

    def apply(self, transaction: Transaction) -> Done:
        publish_outputs(transaction, _paused_run(transaction, self.id))
        return Done()


@change(chat=False, agents=False)
def resume_publication(context: Context, arguments: RunId) -> Plan[Resume]:
    """Publish the result that a paused app run has kept. If that fails again, it stays paused."""
    preview = Preview(summary=f"Resume the publication of run {arguments.id}")
    return Plan[Resume](preview=preview, effect=Resume(id=arguments.id))


class Abandon(Effect, frozen=True):
    id: int

    def apply(self, transaction: Transaction) -> Done:
        run = _paused_run(transaction, self.id)
        end_run(transaction, run, RunState.FAILED, PublicationAbandoned().problem)
        close_alert(transaction, AlertKind.APP_RUN, transaction.get_one(App, run.app_id).name)
        transaction.announce(Topic.APPS_CHANGED)
        return Done()


@change(chat=False, agents=False)
def abandon_publication(context: Context, arguments: RunId) -> Plan[Abandon]:
    """End a paused app run without publishing, so that queued runs can continue."""
    preview = Preview(summary=f"Abandon the publication of run {arguments.id}")
    return Plan[Abandon](preview=preview, effect=Abandon(id=arguments.id))


def _paused_run(session: Session, run_id: int) -> Run:
    run = session.get(Run, run_id)
    if run is None or run.app_id is None or session.get_one(App, run.app_id).deleted_at:
        raise AppRunNotFound(f"No app has a run {run_id}.")
    if run.state != RunState.PAUSED:
        raise AppRunNotPaused(f"Run {run_id} is {run.state}, not Paused.")
    return run


def _author(app: str) -> str:
    return f"app {app}"
