"""A run's steps in the catalog: dispatch, start, and commit or fail."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

from pydantic import BaseModel
from sqlalchemy import bindparam, update
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, or_, select

from core.alerts.log import AlertKind, close_alert, raise_alert
from core.catalog.database import Transaction
from core.catalog.tables import Cursor, Pipeline, PipelineVersion, Run, RunState, now
from core.datasets.lookup import find_dataset, require_datasets
from core.datasets.table import Write, parse_values
from core.datasets.versions import Action, MadeBy, new_dataset, publish
from core.errors import Problem, Refusal
from core.events import Topic
from core.pipelines.definition import Definition, Destination, load_definition
from core.pipelines.triggers import start_triggered_runs
from core.restricted.lineage import restricted_names
from core.runs.pinning import Pinned, Version, version_of, versions_under
from core.runs.queue import ACTIVE, cancel, end_run, queued_behind, requeue, stored_run
from core.runs.waits import WAITING_PIPELINES, end_wait

MAX_ATTEMPTS = 10

_other = aliased(Run)
_BUSY = select(_other.pipeline_id).where(or_(*(_other.state == state for state in ACTIVE)))
_NEXT = (
    select(Run, Pipeline, PipelineVersion.definition)
    .join(Pipeline, col(Pipeline.id) == Run.pipeline_id)
    .join(PipelineVersion)
    .where(PipelineVersion.number == Pipeline.deployed_version)
    .where(Run.state == RunState.QUEUED, col(Run.pipeline_id) > bindparam("after"))
    .where(col(Run.pipeline_id).not_in(_BUSY), col(Run.pipeline_id).not_in(WAITING_PIPELINES))
    .order_by(col(Run.pipeline_id), col(Run.id))
    .limit(1)
)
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
    def destination(self) -> Destination:
        assert self.pinned.definition.destination is not None
        return self.pinned.definition.destination

    @property
    def pipeline_id(self) -> int:
        assert self.run.pipeline_id is not None
        return self.run.pipeline_id


class ReadyWrite(BaseModel, frozen=True):
    """A dry run's whole write, and the versions that it was computed from."""

    write: Write
    versions: list[Version]

    def holds(self, session: Session, definition: Definition) -> bool:
        return self.versions == versions_under(definition, partial(find_dataset, session))


@dataclass(frozen=True)
class Product:
    run_id: int
    write: Write
    rows: int
    cursors: Sequence[Cursor] = ()


def dispatch_next(transaction: Transaction, after_pipeline: int) -> Claim | None:
    """The oldest queued run of the next idle pipeline, so that a backfill starves no other."""
    for after in dict.fromkeys((after_pipeline, 0)):
        while found := transaction.exec(_NEXT, params={"after": after}).first():
            run, pipeline, stored = found
            if not pipeline.enabled:  # it was under way then, and has since been interrupted
                cancel(transaction, [run], "The pipeline was disabled.")
                continue
            try:
                if run.attempt >= MAX_ATTEMPTS:
                    raise RunInterrupted
                if run.first_run:
                    end_wait(transaction, run)
                pinned = Pinned.now(transaction, load_definition(stored), pipeline.id)
                pinned = replace(pinned, may_reshape=pipeline.may_reshape)
            except Refusal as refusal:
                _fail(transaction, run, pipeline.name, refusal.problem)
                continue
            _begin(transaction, run, pipeline.deployed_version, pinned)
            run.state = RunState.DISPATCHED
            transaction.announce(Topic.WORKSPACE_CHANGED)
            return Claim(run, pinned)
    return None


def _begin(transaction: Transaction, run: Run, version: int | None, pinned: Pinned) -> None:
    transaction.retract(Topic.RUN_QUEUED, run.pipeline_id)  # no other worker need wake for it
    run.started_at, run.attempt = now(), run.attempt + 1
    run.pipeline_version, run.source_versions = version, pinned.source_versions


def mark_running(transaction: Transaction, claim: Claim, waits_for: Problem | None) -> bool:
    """An outage stays on the run until that ends, so that people can see what holds it up."""
    transaction.announce(Topic.WORKSPACE_CHANGED)
    start = _START.values(error=waits_for.model_dump()) if waits_for else _START
    return bool(transaction.connection().execute(start, {"run": claim.run.id}).rowcount)


def commit(transaction: Transaction, claim: Claim, products: Sequence[Product]) -> int:
    """Publishes the run's version, ends it and queues what follows, unless it was overtaken.

    Later products are of the runs queued behind it. Gives the number that were published.
    """
    run, merged_with = _current_attempt(transaction, claim), claim.pinned.destination
    if run is None:
        return 0
    if version_of(find_dataset(transaction, claim.destination.dataset)) != version_of(merged_with):
        requeue(transaction, run)
        return 0
    runs = [run, *_still_next(transaction, claim, [product.run_id for product in products[1:]])]
    _publish(transaction, claim, runs, products)
    return len(runs)


def _publish(
    transaction: Transaction, claim: Claim, runs: Sequence[Run], products: Sequence[Product]
) -> None:
    definition, target, run = claim.pinned.definition, claim.destination, runs[0]
    dataset = find_dataset(transaction, target.dataset)
    sources = claim.pinned.sources
    if dataset is None:  # a restriction since the run began had no dataset to reach
        dataset = new_dataset(transaction, target.dataset, "Silver")
        sources = require_datasets(transaction, sources)
    touched: list[str] = []
    for each, product in zip(runs, products, strict=False):
        if each is not run:
            _begin(transaction, each, run.pipeline_version, claim.pinned)
        made_by = MadeBy(each.id, f"pipeline {definition.name}", sources.values())
        publish(transaction, dataset, product.write, Action(target.mode), made_by)
        each.rows_written = product.rows
        end_run(transaction, each, RunState.COMPLETED)
        for cursor in product.cursors:
            transaction.merge(cursor)
        close_alert(transaction, AlertKind.FAILED_RUN, definition.name, each.run_values)
        touched += product.write.partitions
    if claim.pinned.may_reshape:
        pipeline = transaction.get_one(Pipeline, run.pipeline_id)
        pipeline.may_reshape &= pipeline.deployed_version != run.pipeline_version
    start_triggered_runs(transaction, dataset, touched, cause=run)


def _still_next(transaction: Transaction, claim: Claim, computed: list[int]) -> list[Run]:
    """Those of these runs that, dispatched one by one from now, would compute just the same."""
    if not computed:
        return []
    pipeline = transaction.get_one(Pipeline, claim.run.pipeline_id)
    if pipeline.deployed_version != claim.run.pipeline_version:
        return []
    then = claim.pinned.sources.values()
    if any(version_of(find_dataset(transaction, each.name)) != version_of(each) for each in then):
        return []
    pairs = zip(queued_behind(transaction, claim.run, len(computed)), computed, strict=False)
    return [run for run, _ in takewhile(lambda pair: pair[0].id == pair[1], pairs)]


def complete_at_once(
    transaction: Transaction, run: Run, pipeline: Pipeline, definition: Definition, write: Write
) -> None:
    """Publishes a deploy's dry run with the deploy itself."""
    pinned = Pinned.now(transaction, definition)
    _begin(transaction, run, pipeline.deployed_version, pinned)
    _publish(transaction, Claim(run, pinned), [run], [Product(run.id, write, write.added.rows)])


def fail(transaction: Transaction, claim: Claim, problem: Problem) -> None:
    if run := _current_attempt(transaction, claim):
        _fail(transaction, run, claim.pinned.definition.name, problem)


def _current_attempt(transaction: Transaction, claim: Claim) -> Run | None:
    run = stored_run(transaction, claim.run.id)
    return run if run.state in ACTIVE and run.attempt == claim.run.attempt else None


def _fail(transaction: Transaction, run: Run, pipeline: str, problem: Problem) -> None:
    end_run(transaction, run, RunState.FAILED, problem)
    values = ", ".join(
        f"{name} = {json.dumps(value, ensure_ascii=False)}"
        for name, value in parse_values(run.run_values).items()
    )
    # A headline is sent to the alert URL, where anyone may be reading.
    which = f" for {values}" if values and pipeline not in restricted_names(transaction) else ""
    headline = f"Run {run.id} of pipeline {pipeline}{which} failed with {problem.code}."
    raise_alert(transaction, AlertKind.FAILED_RUN, pipeline, run.run_values, headline, str(problem))
