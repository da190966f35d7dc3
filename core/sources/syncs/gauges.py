"""A sync's lag, and the log that its source holds back for it."""

from core.alerts.log import AlertKind, close_alert, raise_alert
from core.sources.connectors.capture import Capture
from core.sources.syncs.assignment import Assignment
from core.sources.syncs.log import announce

MEASURE_SECONDS = 10.0
ALARMING_BYTES = 2 * 10**9
RETAINED = "retained"  # the part of an alert


def record_measures(work: Assignment, capture: Capture, lag: float | None) -> None:
    retained, before = capture.retained_bytes(), work.sync
    if (retained, lag) == (before.retained_bytes, before.lag_seconds):
        return
    was_alarming = (before.retained_bytes or 0) > ALARMING_BYTES
    with work.write() as (transaction, sync):
        sync.retained_bytes, sync.lag_seconds = retained, lag
        if (retained or 0) <= ALARMING_BYTES:
            close_alert(transaction, AlertKind.SYNC, sync.name, RETAINED)
        elif not was_alarming:
            raise_alert(
                transaction,
                AlertKind.SYNC,
                sync.name,
                RETAINED,
                f"`{sync.kept_in_source}` is holding over {ALARMING_BYTES // 10**9} GB of log for "
                f"the sync `{sync.name}`",
                "It grows until the sync catches up, is stopped without its state, or is deleted.",
            )
        announce(transaction, sync)
