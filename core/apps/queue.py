"""Queuing apps' runs: by hand, on an update, or on a schedule."""

from datetime import datetime

from sqlalchemy import bindparam
from sqlmodel import Session, col, func, select

from core.apps.lookup import AppBusy, definition_of
from core.catalog.database import Catalog, Transaction
from core.catalog.tables import App, AppInput, Run, RunState, Trigger
from core.events import Topic

WORKING = (RunState.PROCESSING, RunState.RETRYING)
HOLDING = (*WORKING, RunState.AWAITING_PUBLICATION, RunState.PAUSED)
_TRIGGERED = select(AppInput.app_id).where(
    AppInput.dataset == bindparam("dataset"), col(AppInput.triggers)
)


def enqueue_app(transaction: Transaction, app_id: int, trigger: Trigger) -> Run:
    """A run that is still pending will read the newest data, so it serves again."""
    pending = select(Run).where(Run.state == RunState.PENDING, Run.app_id == app_id)
    run = transaction.exec(pending).first() or Run(
        app_id=app_id, state=RunState.PENDING, trigger=trigger, run_values="{}"
    )
    transaction.add(run)
    transaction.flush()
    transaction.announce(Topic.APPS_CHANGED)
    transaction.announce(Topic.WORKSPACE_CHANGED)
    return run


def start_triggered_apps(transaction: Transaction, dataset: str) -> None:
    for (app_id,) in transaction.connection().execute(_TRIGGERED, {"dataset": dataset}).all():
        enqueue_app(transaction, app_id, Trigger.EVENT)


def reset_app_schedule(transaction: Transaction, app: App, after: datetime) -> None:
    definition = definition_of(app)
    schedule = definition.schedule if definition.enabled else None
    app.next_run_at = schedule.timetable.next_after(after) if schedule else None
    if schedule:
        transaction.announce(Topic.TIMERS_CHANGED)


def start_scheduled_apps(catalog: Catalog, moment: datetime) -> datetime | None:
    """Times missed while the server was down make one run. Gives the next due time."""
    with catalog.read() as session:
        due = session.exec(select(func.min(App.next_run_at))).one()
    if due is None or due > moment:
        return due
    with catalog.write() as transaction:
        for app in transaction.exec(select(App).where(col(App.next_run_at) <= moment)).all():
            enqueue_app(transaction, app.id, Trigger.SCHEDULE)
            reset_app_schedule(transaction, app, moment)
        return transaction.exec(select(func.min(App.next_run_at))).one()


def require_idle(session: Session, app: App) -> None:
    unfinished = col(Run.state).in_((RunState.PENDING, *HOLDING))
    oldest = select(Run).where(unfinished, Run.app_id == app.id).order_by(col(Run.id))
    if run := session.exec(oldest).first():
        is_paused = run.state == RunState.PAUSED
        raise AppBusy(
            f"Run {run.id} of `{app.name}` is {run.state}.",
            hint=f"{'Resume or abandon it' if is_paused else 'Wait for it'}, and try again.",
        )
