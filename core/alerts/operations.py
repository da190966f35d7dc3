"""Reading and dismissing alerts, and saying when and where they are wanted."""

from datetime import datetime

from pydantic import BaseModel, Field
from sqlmodel import col, func, select

from core.alerts.delivery import AlertTarget
from core.alerts.log import AlertKind, close_alert
from core.catalog.database import Transaction
from core.catalog.tables import Alert, Role, now
from core.datasets.lookup import require_dataset
from core.events import Topic
from core.names import Named, Nothing, Strict
from core.operations.basis import on_schema
from core.operations.definition import Context, change, read
from core.operations.plan import Done, Effect, Plan, Preview
from core.timetable import Timetable
from core.vault import StoreSetting

_ALERTS_LISTED = 100


class OpenAlert(BaseModel):
    kind: AlertKind
    subject: str
    headline: str
    detail: str
    raised_at: datetime
    send_error: str | None


class AlertList(BaseModel):
    alerts: list[OpenAlert]
    total: int


@read(chat=True, agents=True)
def list_alerts(context: Context, arguments: Nothing) -> AlertList:
    """Failed runs and overdue datasets that are not yet put right, newest first."""
    is_open = col(Alert.closed_at).is_(None)
    with context.workspace.catalog.read() as session:
        newest = select(Alert).where(is_open).order_by(col(Alert.id).desc()).limit(_ALERTS_LISTED)
        return AlertList(
            alerts=[OpenAlert(**vars(alert)) for alert in session.exec(newest)],
            total=session.exec(select(func.count()).where(is_open)).one(),
        )


class Subject(Strict):
    kind: AlertKind
    subject: str


class Dismiss(Effect, frozen=True):
    about: Subject

    def apply(self, transaction: Transaction) -> Done:
        close_alert(transaction, self.about.kind, self.about.subject)
        return Done()


@change(chat=False, agents=False)
def dismiss_alerts(context: Context, arguments: Subject) -> Plan[Dismiss]:
    """Close the open alerts about one pipeline or dataset."""
    preview = Preview(summary=f"Dismiss the alerts about `{arguments.subject}`")
    return Plan[Dismiss](preview=preview, effect=Dismiss(about=arguments))


@change(chat=False, agents=False, role=Role.ADMIN)
def set_alert_url(context: Context, arguments: AlertTarget) -> Plan[StoreSetting]:
    """Send alerts to a Slack or Teams webhook, or to any URL. Null turns that off."""
    return Plan[StoreSetting](
        preview=Preview(summary="Set the alert URL" if arguments.url else "Remove the alert URL"),
        effect=context.workspace.vault.storing(arguments),
    )


class Expectation(Named):
    update_by: Timetable | None = Field(None, description="The deadlines. Leave out for none.")


class Expect(Effect, frozen=True):
    wanted: Expectation

    def apply(self, transaction: Transaction) -> Done:
        dataset, timetable = require_dataset(transaction, self.wanted.name), self.wanted.update_by
        dataset.update_by = timetable.model_dump() if timetable else None
        dataset.update_due_at = timetable.next_after(now()) if timetable else None
        dataset.overdue_since = None
        close_alert(transaction, AlertKind.OVERDUE, dataset.name)
        transaction.announce(Topic.TIMERS_CHANGED)
        return Done()


@change(chat=True, agents=True)
def expect_updates(context: Context, arguments: Expectation) -> Plan[Expect]:
    """Raise an alert whenever a dataset has not been written between one deadline and the next."""
    with context.workspace.catalog.read() as session:
        dataset = require_dataset(session, arguments.name)
    preview = Preview(summary=f"Stop expecting updates of `{dataset.name}`")
    if timetable := arguments.update_by:
        first = timetable.local(timetable.next_after(now()))
        preview = Preview(
            summary=f"Expect updates of `{dataset.name}` by `{timetable.cron}`",
            consequences=[f"The next deadline is {first:%Y-%m-%d %H:%M}, {timetable.time_zone}."],
        )
    return Plan[Expect](
        preview=preview, basis=[on_schema(dataset)], effect=Expect(wanted=arguments)
    )
