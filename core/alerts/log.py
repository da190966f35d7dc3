"""Raising and closing alerts, in the transaction that causes them."""

from enum import StrEnum

from sqlalchemy import bindparam, update
from sqlmodel import col

from core.catalog.database import Transaction
from core.catalog.tables import Alert, now
from core.events import Topic

_CLOSE_ALL = (
    update(Alert)
    .where(col(Alert.closed_at).is_(None))
    .where(col(Alert.kind) == bindparam("of_kind"), col(Alert.subject) == bindparam("about"))
    .values(closed_at=bindparam("moment"))
)
_CLOSE_PART = _CLOSE_ALL.where(col(Alert.part) == bindparam("of_part"))


class AlertKind(StrEnum):
    FAILED_RUN = "failed_run"
    OVERDUE = "overdue"
    APP_RUN = "app_run"
    BAD_FILE = "bad_file"
    SYNC = "sync"


def raise_alert(
    transaction: Transaction, kind: AlertKind, subject: str, part: str, headline: str, detail: str
) -> None:
    """Only the headline leaves the server, since the detail can quote rows."""
    close_alert(transaction, kind, subject, part)
    transaction.add(
        Alert(
            kind=kind, subject=subject, part=part, headline=headline, detail=detail, send_at=now()
        )
    )
    transaction.flush()
    transaction.record("alert_raised", kind=kind, subject=subject)
    transaction.announce(Topic.TIMERS_CHANGED)
    transaction.announce(Topic.WORKSPACE_CHANGED)


def close_alert(
    transaction: Transaction, kind: AlertKind, subject: str, part: str | None = None
) -> None:
    which = {"of_kind": kind, "about": subject, "of_part": part, "moment": now()}
    transaction.connection().execute(_CLOSE_ALL if part is None else _CLOSE_PART, which)
