"""Starting, watching and cancelling runs."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, Field
from sqlalchemy import bindparam
from sqlmodel import Session, col, func, select

from core.apps.lookup import AppBusy, require_app
from core.catalog.database import Transaction
from core.catalog.tables import App, Pipeline, Run, RunState, Trigger
from core.datasets.table import canonical, parse_values
from core.errors import Problem, Refusal
from core.events import Event, Topic
from core.names import Name, Strict
from core.operations.basis import on_pipeline
from core.operations.definition import Context, change, read
from core.operations.plan import Done, Effect, Plan, Preview
from core.pipelines.definition import RunContext
from core.pipelines.lookup import require_pipeline
from core.pipelines.rules import runnable_definition
from core.runs.pinning import Pinned
from core.runs.queue import cancel, enqueue
from core.sql.placeholders import require_values
from core.workspace import Workspace

Id = Annotated[int, Field(ge=1, lt=2**63)]
_RUNS = (
    select(Run, func.coalesce(Pipeline.name, App.name))
    .select_from(Run)
    .outerjoin(Pipeline)
    .outerjoin(App)
)
_BY_ID = _RUNS.where(Run.id == bindparam("run"))


class RunNotFound(Refusal):
    """No run has that id."""

    status = 404


class RunEnded(Refusal):
    """The run has already ended."""

    status = 409


class RunDetails(BaseModel):
    id: int
    pipeline: str | None
    app: str | None = None
    pipeline_version: int | None
    state: RunState
    trigger: Trigger
    run_context: RunContext
    source_versions: dict[str, int] | None
    rows_written: int | None
    error: Problem | None
    queued_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def of(cls, run: Run, name: str) -> Self:
        context = RunContext.model_construct(run=parse_values(run.run_values))
        owner = {"pipeline": None, "app": name} if run.app_id else {"pipeline": name}
        return cls.model_validate({**vars(run), **owner, "run_context": context})

    @property
    def owner(self) -> str:
        return self.pipeline or self.app or ""

    @property
    def at_rest(self) -> bool:
        return self.state.ended or self.state == RunState.PAUSED


def find_run(session: Session, run_id: int) -> RunDetails | None:
    found = session.exec(_BY_ID, params={"run": run_id}).first()
    return RunDetails.of(*found) if found else None


def _require_run(session: Session, run_id: int) -> tuple[Run, str]:
    if found := session.exec(_BY_ID, params={"run": run_id}).first():
        return found
    raise RunNotFound(f"There is no run {run_id}.")


async def await_run(workspace: Workspace, run_id: int, seconds: float | None) -> RunDetails:
    """The run once it has ended or paused, or as it stands when the time is up."""

    def look_up() -> RunDetails:
        with workspace.catalog.read() as session:
            return RunDetails.of(*_require_run(session, run_id))

    ended = Event(Topic.RUN_ENDED, run_id)
    return await workspace.events.until(ended, look_up, lambda run: run.at_rest, seconds)


class RunId(Strict):
    id: Id


class RunQuery(RunId):
    wait_seconds: float = Field(0, ge=0, le=3600, description="Returns as soon as the run ends.")


@read(chat=True, agents=True)
async def get_run(context: Context, arguments: RunQuery) -> RunDetails:
    """A run's state, and its error if it failed."""
    return await await_run(context.workspace, arguments.id, arguments.wait_seconds)


class RunFilter(Strict):
    pipeline: Name | None = None
    app: Name | None = None
    state: RunState | None = None
    before_id: Id | None = None
    limit: int = Field(50, ge=1, le=1000)


class RunList(BaseModel):
    runs: list[RunDetails]


@read(chat=True, agents=True)
def list_runs(context: Context, arguments: RunFilter) -> RunList:
    """Runs, newest first, of one pipeline or app, or of all."""
    newest = _RUNS.order_by(col(Run.id).desc()).limit(arguments.limit)
    if arguments.state:
        newest = newest.where(Run.state == arguments.state)
    if arguments.before_id:
        newest = newest.where(Run.id < arguments.before_id)
    with context.workspace.catalog.read() as session:
        if arguments.pipeline:
            newest = newest.where(
                Run.pipeline_id == require_pipeline(session, arguments.pipeline).id
            )
        if arguments.app:
            newest = newest.where(Run.app_id == require_app(session, arguments.app).id)
        return RunList(runs=[RunDetails.of(run, name) for run, name in session.exec(newest)])


class RunRequest(Strict):
    pipeline: Name
    run_context: RunContext | None = None
    rebuild: bool = Field(
        False,
        description="Read `only_new_rows` sources from the start, and replace what earlier runs "
        "with these values appended.",
    )


class Started(BaseModel):
    run_id: int


class StartRun(Effect, frozen=True):
    pipeline_id: int
    run_values: str
    rebuild: bool

    def apply(self, transaction: Transaction) -> Started:
        values = [self.run_values]
        [run_id] = enqueue(
            transaction, self.pipeline_id, Trigger.MANUAL, values, rebuild=self.rebuild
        )
        return Started(run_id=run_id)


@change(chat=False, agents=False)
def start_run(context: Context, arguments: RunRequest) -> Plan[StartRun]:
    """Run a pipeline's Deployed version again, which writes its destination."""
    with context.workspace.catalog.read() as session:
        pipeline = require_pipeline(session, arguments.pipeline)
        definition = runnable_definition(session, pipeline)
        given = Pinned.now(session, definition).run_values(
            (arguments.run_context or RunContext()).run
        )
    values = require_values(definition.value_names, given)
    return Plan[StartRun](
        preview=Preview(summary=f"Run `{pipeline.name}`"),
        basis=[on_pipeline(pipeline)],
        effect=StartRun(
            pipeline_id=pipeline.id, run_values=canonical(values), rebuild=arguments.rebuild
        ),
    )


class CancelRun(Effect, frozen=True):
    id: int

    def apply(self, transaction: Transaction) -> Done:
        run, _ = _require_run(transaction, self.id)
        if run.state.ended:
            raise RunEnded(f"Run {run.id} is already {run.state}.")
        if run.app_id and run.state != RunState.PENDING:
            raise AppBusy("An app's run cannot be cancelled once it has started.")
        cancel(transaction, [run], f"{transaction.actor} cancelled the run.")
        return Done()


@change(chat=False, agents=False)
def cancel_run(context: Context, arguments: RunId) -> Plan[CancelRun]:
    """Cancel a pipeline's run, or an app's that has not started. It writes nothing."""
    preview = Preview(summary=f"Cancel run {arguments.id}")
    return Plan[CancelRun](preview=preview, effect=CancelRun(id=arguments.id))
