"""A run's steps in the catalog: dispatch, start, and commit or fail."""

from dataclasses import dataclass

from sqlalchemy import bindparam, update
from sqlalchemy.orm import aliased
from sqlmodel import col, or_, select

from core.alerts.log import AlertKind, close_alert, raise_alert
from core.catalog.database import Transaction
from core.catalog.tables import Cursor, Pipeline, Run, RunState, now
from core.datasets.lookup import find_dataset
from core.datasets.table import Write
from core.datasets.versions import Action, new_dataset, publish
from core.errors import Problem, Refusal
from core.events import Topic
from core.pipelines.lookup import definition_at
from core.pipelines.triggers import start_triggered_runs
from core.runs.pinning import Pinned
from core.runs.queue import ACTIVE, end_run

MAX_ATTEMPTS = 10

_other = aliased(Run)
_BUSY = select(_other.pipeline_id).where(or_(*(_other.state == state for state in ACTIVE)))
_NEXT = (
    select(Run, Pipeline)
    .join(Pipeline)
    .where(Run.state == RunState.QUEUED, Run.pipeline_id > bindparam("after"))
    .where(col(Run.pipeline_id).not_in(_BUSY))
    .order_by(col(Run.pipeline_id), col(Run.id))
    .limit(1)
)
_BY_ID = select(Run).where(Run.id == bindparam("run"))
_START = (
    update(Run)
    .where(col(Run.id) == bindparam("run"), or_(*(Run.state == state for state in ACTIVE)))
    .values(state=RunState.RUNNING)
)


class RunInterrupted(Refusal):
    """The run was interrupted ten times, so it is not started again."""


@dataclass(frozen=True)
class Claim:
    run: Run
    pinned: Pinned

    @property
    def actor(self) -> str:
        return f"pipeline {self.pinned.definition.name}"


@dataclass(frozen=True)
class Product:
    write: Write
    rows: int
    cursors: list[Cursor]


def dispatch_next(transaction: Transaction, after_pipeline: int) -> Claim | None:
    """The oldest queued run of the next idle pipeline, so that a backfill starves no other."""
    for after in dict.fromkeys((after_pipeline, 0)):
        while found := transaction.exec(_NEXT, params={"after": after}).first():
            run, pipeline = found
            try:
                return _dispatch(transaction, run, pipeline)
            except Refusal as refusal:
                _fail(transaction, run, pipeline.name, refusal.problem)
    return None


def _dispatch(transaction: Transaction, run: Run, pipeline: Pipeline) -> Claim:
    if run.attempt >= MAX_ATTEMPTS:
        raise RunInterrupted
    assert pipeline.deployed_version is not None
    definition = definition_at(transaction, pipeline, pipeline.deployed_version)
    pinned = Pinned.now(transaction, definition, pipeline.id)
    run.state, run.started_at, run.attempt = RunState.DISPATCHED, now(), run.attempt + 1
    run.pipeline_version, run.source_versions = pipeline.deployed_version, pinned.source_versions
    return Claim(run, pinned)


def mark_running(transaction: Transaction, claim: Claim) -> bool:
    transaction.announce(Topic.WORKSPACE_CHANGED)
    return bool(transaction.connection().execute(_START, {"run": claim.run.id}).rowcount)


def commit(transaction: Transaction, claim: Claim, product: Product) -> bool:
    """Publishes the version, ends the run and queues what follows, unless it was overtaken."""
    run, target = _current_attempt(transaction, claim), claim.pinned.definition.destination
    if run is None or target is None:
        return False
    dataset, merged_with = find_dataset(transaction, target.dataset), claim.pinned.destination
    if (dataset and (dataset.id, dataset.version)) != (
        merged_with and (merged_with.id, merged_with.version)
    ):
        _requeue(transaction, run)
        return False
    dataset = dataset or new_dataset(transaction, target.dataset, "Silver")
    publish(transaction, dataset, product.write, Action(target.mode), run.id)
    run.rows_written = product.rows
    end_run(transaction, run, RunState.COMPLETED)
    for cursor in product.cursors:
        transaction.merge(cursor)
    close_alert(transaction, AlertKind.FAILED_RUN, claim.pinned.definition.name, run.run_values)
    start_triggered_runs(transaction, dataset, product.write.partitions, cause=run)
    return True


def fail(transaction: Transaction, claim: Claim, problem: Problem) -> None:
    if run := _current_attempt(transaction, claim):
        _fail(transaction, run, claim.pinned.definition.name, problem)


def requeue_interrupted(transaction: Transaction) -> None:
    """An interrupted run committed nothing, so it can simply start again."""
    for run in transaction.exec(select(Run).where(col(Run.state).in_(ACTIVE))).all():
        _requeue(transaction, run)


def _requeue(transaction: Transaction, run: Run) -> None:
    run.state, run.started_at = RunState.QUEUED, None
    transaction.announce(Topic.RUN_QUEUED, run.pipeline_id)


def _current_attempt(transaction: Transaction, claim: Claim) -> Run | None:
    run = transaction.exec(_BY_ID, params={"run": claim.run.id}).one()
    return run if run.state in ACTIVE and run.attempt == claim.run.attempt else None


def _fail(transaction: Transaction, run: Run, pipeline: str, problem: Problem) -> None:
    end_run(transaction, run, RunState.FAILED, problem)
    values = "" if run.run_values == "{}" else f" for {run.run_values}"
    headline = f"Run {run.id} of pipeline {pipeline}{values} failed with {problem.code}."
    raise_alert(transaction, AlertKind.FAILED_RUN, pipeline, run.run_values, headline, str(problem))
