"""A thread that does a duty whenever it is due, and otherwise sleeps."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from core.catalog.tables import now
from core.events import Event, Events, Topic
from core.outages import log_failure

# A sleeping laptop's timers stand still, so a long wait is checked against the clock.
_LONGEST_WAIT_SECONDS = 60

log = logging.getLogger(__name__)


@contextmanager
def timer(events: Events, duty: Callable[[datetime], datetime | None]) -> Iterator[None]:
    """`duty` does what is due at the given moment, and says when something next will be."""
    woken, stopping = threading.Event(), threading.Event()

    def notice(event: Event) -> None:
        if event.topic == Topic.TIMERS_CHANGED:
            woken.set()

    def work() -> None:
        after_fault = 1.0
        while not stopping.is_set():
            try:
                due, after_fault = duty(now()), 1.0
            except Exception as error:
                log_failure(log, "A timed duty failed, and will be tried again", error)
                due = now() + timedelta(seconds=after_fault)
                after_fault = min(2 * after_fault, _LONGEST_WAIT_SECONDS)
            _sleep_until(due, woken)
            woken.clear()

    def stop() -> None:
        stopping.set()
        woken.set()

    with events.served_by("timer", notice, work, stop):
        yield


def _sleep_until(due: datetime | None, woken: threading.Event) -> None:
    if due is None:
        woken.wait()
        return
    while (left := (due - now()).total_seconds()) > _LONGEST_WAIT_SECONDS:
        if woken.wait(_LONGEST_WAIT_SECONDS):
            return
    woken.wait(left)
