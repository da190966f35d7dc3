"""First runs that were deployed together, and must run in the order of their dependencies."""

from collections.abc import Iterable

from sqlalchemy import bindparam
from sqlalchemy.orm import aliased
from sqlmodel import col, delete, or_, select

from core.catalog.database import Transaction
from core.catalog.tables import Run, RunState, RunWait
from core.errors import Refusal
from core.runs.queue import UNFINISHED

_waiter, _awaited = aliased(Run), aliased(Run)
# None of a waiting pipeline's runs may start, since its new SQL expects its sources' new columns.
WAITING_PIPELINES = (
    select(_waiter.pipeline_id)
    .select_from(RunWait)
    .join(_waiter, col(_waiter.id) == RunWait.run_id)
    .join(_awaited, col(_awaited.id) == RunWait.awaited_id)
    .where(_waiter.state == RunState.QUEUED)
    .where(or_(*(_awaited.state == state for state in UNFINISHED)))
)
_AWAITED = (select(Run).join(RunWait, col(Run.id) == RunWait.awaited_id)).where(
    RunWait.run_id == bindparam("run")
)


class UpstreamRunFailed(Refusal):
    """A first run needed the result of another pipeline's, which did not complete."""

    status = 409


def wait_for(transaction: Transaction, run: Run, awaited: Iterable[Run]) -> None:
    transaction.add_all(RunWait(run_id=run.id, awaited_id=each.id) for each in awaited)


def forget_waits(transaction: Transaction, runs: Iterable[Run]) -> None:
    if ids := [run.id for run in runs if run.first_run]:
        transaction.exec(delete(RunWait).where(col(RunWait.run_id).in_(ids)))


def end_wait(transaction: Transaction, run: Run) -> None:
    if awaited := transaction.exec(_AWAITED, params={"run": run.id}).all():
        forget_waits(transaction, [run])
    if ended := next((each for each in awaited if each.state != RunState.COMPLETED), None):
        raise UpstreamRunFailed(
            f"It needed the result of run {ended.id}, which ended as {ended.state}.",
            hint="Put that pipeline right, and then run this one.",
        )
