"""The run queue, which is the catalog's table of runs."""

from collections.abc import Iterable
from itertools import takewhile

from sqlalchemy import bindparam, insert
from sqlmodel import Session, col, select

from core.catalog.database import Transaction
from core.catalog.tables import Run, RunState, Trigger, now
from core.errors import Problem
from core.events import Topic
from core.sql.errors import Cancelled

ACTIVE = (RunState.DISPATCHED, RunState.RUNNING)
UNFINISHED = (RunState.QUEUED, *ACTIVE)
_ADD = insert(Run).returning(col(Run.run_values), col(Run.id))
_BY_ID = select(Run).where(Run.id == bindparam("run"))
_QUEUED = select(Run).where(Run.pipeline_id == bindparam("pipeline"), Run.state == RunState.QUEUED)
_QUEUED_BETWEEN = _QUEUED.where(
    col(Run.run_values).between(bindparam("least"), bindparam("greatest"))
)
_IN_STATES = select(Run).where(
    Run.pipeline_id == bindparam("pipeline"),
    col(Run.state).in_(bindparam("states", expanding=True)),
)
_NEXT_QUEUED = _QUEUED.order_by(col(Run.id)).limit(bindparam("limit"))


def enqueue(
    transaction: Transaction,
    pipeline_id: int,
    trigger: Trigger,
    run_values: Iterable[str],
    *,
    rebuild: bool = False,
    cascade: bool = False,
    backfill: bool = False,
) -> list[int]:
    """A run for each set of values. One that is still queued with the same values serves again."""
    wanted = list(dict.fromkeys(run_values))
    if not wanted:
        return []
    span = {"pipeline": pipeline_id, "least": min(wanted), "greatest": max(wanted)}
    queued = {run.run_values: run for run in transaction.exec(_QUEUED_BETWEEN, params=span)}
    ids = {}
    for run in filter(None, map(queued.get, wanted)):
        ids[run.run_values] = run.id
        run.backfill_only &= backfill
        if rebuild:
            run.rebuild, run.cascade = True, run.cascade or cascade
    alike = {
        "pipeline_id": pipeline_id,
        "trigger": trigger,
        "rebuild": rebuild,
        "cascade": rebuild and cascade,
        "backfill_only": backfill,
    }
    if new := [{**alike, "run_values": values} for values in wanted if values not in ids]:
        ids.update(transaction.connection().execute(_ADD, new).all())
    transaction.announce(Topic.RUN_QUEUED, pipeline_id)
    return [ids[values] for values in wanted]


def stored_run(session: Session, run_id: int) -> Run:
    return session.exec(_BY_ID, params={"run": run_id}).one()


def queued_behind(session: Session, run: Run, limit: int) -> list[Run]:
    """The pipeline's next runs, as far as they differ from this one only in their values."""
    queued = session.exec(_NEXT_QUEUED, params={"pipeline": run.pipeline_id, "limit": limit})
    alike = (run.rebuild, run.cascade, None)
    return list(
        takewhile(lambda each: (each.rebuild, each.cascade, each.first_run) == alike, queued.all())
    )


def hand_over(transaction: Transaction, pipeline_id: int) -> None:
    """Wakes another worker for what a pipeline still has queued, when its own has moved on."""
    if transaction.exec(_NEXT_QUEUED, params={"pipeline": pipeline_id, "limit": 1}).first():
        transaction.announce(Topic.RUN_QUEUED, pipeline_id)


def end_run(
    transaction: Transaction, run: Run, state: RunState, error: Problem | None = None
) -> None:
    if run.first_run and state != RunState.COMPLETED:  # other first runs may be waiting for it
        transaction.announce(Topic.RUN_QUEUED, 0)
    run.state, run.finished_at, run.first_run, run.outputs = state, now(), None, None
    run.error = error.model_dump(exclude_none=True) if error else None
    transaction.record(
        "run_ended",
        run=run.id,
        pipeline_id=run.pipeline_id,
        app_id=run.app_id,
        state=state,
        error=error.code if error else None,
        rows=run.rows_written,
        seconds=(run.finished_at - run.started_at).total_seconds() if run.started_at else None,
    )
    transaction.announce(Topic.RUN_ENDED, run.id)
    transaction.announce(Topic.WORKSPACE_CHANGED)


def runs_in(transaction: Transaction, pipeline_id: int, *states: RunState) -> list[Run]:
    return list(transaction.exec(_IN_STATES, params={"pipeline": pipeline_id, "states": states}))


def requeue(transaction: Transaction, run: Run) -> None:
    """The attempt under way can no longer commit. It now comes before any rebuild that was queued
    with its values, and so must do that rebuild's work."""
    span = {"pipeline": run.pipeline_id, "least": run.run_values, "greatest": run.run_values}
    for twin in transaction.exec(_QUEUED_BETWEEN, params=span).all():
        run.rebuild, run.cascade = run.rebuild or twin.rebuild, run.cascade or twin.cascade
    run.state, run.started_at = RunState.QUEUED, None
    transaction.announce(Topic.RUN_QUEUED, run.pipeline_id)


def cancel(transaction: Transaction, runs: Iterable[Run], reason: str) -> None:
    """A run that is under way is interrupted, and can no longer commit."""
    for run in runs:
        if not run.state.ended:
            end_run(transaction, run, RunState.CANCELLED, Cancelled(reason).problem)
