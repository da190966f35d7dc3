"""Bringing one sync to its desired state, and keeping it there through outages."""

import time
from contextlib import suppress

from core.catalog.tables import now
from core.errors import Refusal
from core.operations.basis import Stale
from core.sources.connectors.connector import SourceUnavailable
from core.sources.syncs.assignment import OUTAGE, Assignment
from core.sources.syncs.destination import Destination
from core.sources.syncs.following import Follower
from core.sources.syncs.gauges import MEASURE_SECONDS, record_measures
from core.sources.syncs.log import announce, note
from core.sources.syncs.releasing import release, try_to_release
from core.sources.syncs.snapshots import copy_tables
from core.sources.syncs.source import Source
from core.sources.syncs.tables import SyncState
from core.sources.syncs.to_datasets import ToDatasets
from core.sources.syncs.to_target import ToTarget
from core.sources.syncs.trouble import alert, as_refusal, fail, note_outage
from core.sources.syncs.uses import record_uses
from core.sql.errors import Cancelled, StorageUnavailable

FIRST_PATIENCE_SECONDS = 10.0  # with a source that has not answered since the start
ALERT_AFTER_SECONDS = 60.0
_LONGEST_PAUSE_SECONDS = 5.0
_RELEASE_AGAIN_SECONDS = 60.0


def attend(work: Assignment) -> None:
    """Returns once nothing is left to do, or the next command has come."""
    with work.cancellation.applied(), suppress(Cancelled):
        if work.sync.state == SyncState.RUNNING:
            _run(work)
        else:
            _come_to_rest(work)
        while work.sync.releasing:
            work.rest(_RELEASE_AGAIN_SECONDS)
            try_to_release(work)
        while connection := work.sync.kept_in_source:
            with suppress(Refusal):  # the last figure stands
                record_measures(work, work.connector(connection).capture(work.sync.label), None)
            work.rest(MEASURE_SECONDS)


def _come_to_rest(work: Assignment) -> None:
    if work.sync.releasing:
        try_to_release(work)
    if work.sync.observed_state != work.sync.state:
        with work.write() as (transaction, sync):
            sync.observed_state = sync.desired_state
            note(transaction, sync, f"{sync.observed_state.capitalize()}.")


def _run(work: Assignment) -> None:
    failing_since, pause, has_alerted = 0.0, 0.0, False
    while work.sync.state == SyncState.RUNNING:
        try:
            _copy(work)
        except Stale:
            pause = 0.05  # its dataset was compacted just then, or its connection edited
        except (SourceUnavailable, StorageUnavailable, OSError) as error:
            outage = as_refusal(work, error)
            if not work.sync.error or not failing_since:
                failing_since, pause, has_alerted = time.monotonic(), 0.1, False
                note_outage(work, outage)
            lasted = time.monotonic() - failing_since
            if lasted > FIRST_PATIENCE_SECONDS and not _is_lasting(work):
                fail(work, outage)
            elif lasted > ALERT_AFTER_SECONDS and not has_alerted:
                alert(work, OUTAGE, "cannot reach its database", outage)
                has_alerted = True
        except Exception as error:
            refusal = as_refusal(work, error)
            if not work.notice_edits():  # or it may be only that the password is a new one
                fail(work, refusal)
        work.rest(pause := min(2 * pause, _LONGEST_PAUSE_SECONDS))


def _is_lasting(work: Assignment) -> bool:
    definition = work.definition
    under_way = work.sync.observed_state == SyncState.RUNNING
    return under_way and bool(definition.captures_changes or definition.schedule)


def _copy(work: Assignment) -> None:
    """Follows changes for good, or waits for the next round of snapshots and takes it."""
    definition, due = work.definition, work.sync.next_run_at
    release(work, everything=work.sync.releasing)
    if not definition.captures_changes:
        work.report_running()
    while due and (left := (due - now()).total_seconds()) > 0:
        work.rest(min(left, 60))  # a sleeping laptop's timers stand still
    connector = work.connector(definition.connection) if definition.connection else None
    source, destination = Source(work.workspace, connector), _destination(work)
    if connector and definition.captures_changes:
        Follower(work, connector, destination).follow()
    copy_tables(work, source, destination)
    with work.write() as (transaction, sync):
        sync.next_run_at = definition.schedule.next_after(now()) if definition.schedule else None
        announce(transaction, sync)
        if not definition.schedule:
            sync.observed_state = SyncState.COMPLETED
            record_uses(transaction, sync)
            note(transaction, sync, "Completed.")


def _destination(work: Assignment) -> Destination:
    """Also drops the progress that does not hold for this definition."""
    definition = work.definition
    destination: Destination = ToDatasets(work)
    if definition.target:
        destination = ToTarget(work, work.connector(definition.target).target(work.sync.label))
    progress = destination.progress()
    with work.write() as (_, sync):
        sync.progress, sync.kept_in_target = progress.model_dump_json(), definition.target
    work.progress = progress
    return destination
