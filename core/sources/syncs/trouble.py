"""Recording that a sync has met an outage, or has failed."""

import logging

from sqlalchemy.exc import OperationalError

from core.alerts.log import AlertKind, raise_alert
from core.errors import InternalError, Refusal
from core.outages import refusal_of
from core.sources.syncs.assignment import OUTAGE, Assignment
from core.sources.syncs.log import note
from core.sources.syncs.tables import SyncState
from core.sql.errors import Cancelled

log = logging.getLogger(__name__)


def as_refusal(work: Assignment, error: Exception) -> Refusal:
    if isinstance(error, Cancelled | OperationalError):  # the supervisor takes it up again
        raise error
    if isinstance(refusal := refusal_of(error), InternalError):
        log.error("The sync %s hit a fault", work.sync.name, exc_info=error)
    return refusal


def note_outage(work: Assignment, outage: Refusal) -> None:
    with work.write() as (transaction, sync):
        sync.error, sync.errors = outage.problem.model_dump(), sync.errors + 1
        note(transaction, sync, f"{outage.message.removesuffix('.')}. Trying again.", "warning")


def alert(work: Assignment, part: str, what: str, cause: Refusal) -> None:
    with work.write() as (transaction, sync):
        headline = f"The sync `{sync.name}` {what}"
        raise_alert(transaction, AlertKind.SYNC, sync.name, part, headline, str(cause.problem))


def fail(work: Assignment, cause: Refusal) -> None:
    with work.write() as (transaction, sync):
        sync.observed_state = SyncState.FAILED
        sync.error, sync.errors = cause.problem.model_dump(), sync.errors + 1
        note(transaction, sync, f"{cause.code()}: {cause.problem}", "error")
        headline = f"The sync `{sync.name}` failed"
        raise_alert(transaction, AlertKind.SYNC, sync.name, OUTAGE, headline, str(cause.problem))
