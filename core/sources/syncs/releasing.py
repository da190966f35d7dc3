"""Removing what a sync keeps in databases, such as its replication slot."""

from contextlib import suppress

from core.alerts.log import AlertKind, close_alert
from core.sources.connections.lookup import ConnectionNotFound
from core.sources.syncs.assignment import Assignment
from core.sources.syncs.gauges import RETAINED
from core.sources.syncs.log import announce
from core.sources.syncs.trouble import alert, as_refusal, note_outage

_RELEASE = "release"  # the part of an alert


def release(work: Assignment, *, everything: bool) -> None:
    """All of it, or just what its definition no longer needs."""
    definition, label = work.definition, work.sync.label
    source, target = work.sync.kept_in_source, work.sync.kept_in_target
    if source and (
        everything or source != definition.connection or not definition.captures_changes
    ):
        with suppress(ConnectionNotFound):
            work.connector(source).capture(label).release()
        source = None
    if target and (everything or target != definition.target):
        with suppress(ConnectionNotFound):
            work.connector(target).target(label).release()
        target = None
    if everything or (source, target) != (work.sync.kept_in_source, work.sync.kept_in_target):
        with work.write() as (transaction, sync):
            sync.kept_in_source, sync.kept_in_target, sync.releasing = source, target, False
            sync.error, sync.retained_bytes = None, None
            for part in (_RELEASE, RETAINED):
                close_alert(transaction, AlertKind.SYNC, sync.name, part)
            announce(transaction, sync)


def try_to_release(work: Assignment) -> None:
    try:
        release(work, everything=True)
    except Exception as error:
        refusal = as_refusal(work, error)
        if not work.sync.error:
            note_outage(work, refusal)
            alert(
                work, _RELEASE, f"could not remove `{work.sync.label}` from its database", refusal
            )
