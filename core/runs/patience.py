"""Trying a run again. It waits for an outage to end, and gives other faults a few chances."""

import logging
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from core.apps.workers import WorkerLost
from core.errors import InternalError, Problem
from core.outages import is_outage, refusal_of
from core.sql.errors import Cancelled, FileMissing

T = TypeVar("T")

RETRY_SECONDS = (0.2, 1.0, 5.0)
_LONGEST_PAUSE_SECONDS = 30

log = logging.getLogger(__name__)


def patiently(
    run_id: int,
    attempt: Callable[[bool], T],
    outage_seconds: float,
    stopped: threading.Event,
    on_wait: Callable[[Problem], None],
) -> T | Problem:
    """`attempt` is told whether it is the first. Bad input would fail again, so it ends the run."""
    chances, outage_began, is_first = iter(RETRY_SECONDS), None, True
    while not stopped.is_set():
        try:
            return attempt(is_first)
        except Exception as error:
            if isinstance(refusal := refusal_of(error), InternalError):
                log.exception("Run %s hit a fault", run_id)
        pause, is_first = None, False
        if isinstance(refusal, WorkerLost | FileMissing):
            pause = next(chances, None)
        elif is_outage(refusal):
            outage_began = outage_began or time.monotonic()
            if (lasted := time.monotonic() - outage_began) < outage_seconds:
                pause = min(max(0.2, lasted / 2), _LONGEST_PAUSE_SECONDS)
        if pause is None or stopped.is_set():
            return refusal.problem
        log.warning("Run %s will be tried again: %s", run_id, refusal)
        on_wait(refusal.problem.model_copy(update={"hint": "The run is tried again by itself."}))
        stopped.wait(pause)
    return Cancelled().problem
