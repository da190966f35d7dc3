"""Long work gives way to requests, which would otherwise take twice as long beside it."""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")

_NICER_BY = 5  # a third of a usual thread's share, so that it still gets on under any load


def give_way() -> None:
    """For good, and for the threads that this one starts. Only Linux ranks single threads."""
    if sys.platform == "linux":
        with suppress(OSError):  # a sandbox may forbid it
            usual = os.getpriority(os.PRIO_PROCESS, os.getpid())
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), usual + _NICER_BY)


def giving_way(start: Callable[[], T]) -> T:
    """The threads that `start` leaves behind give way, and the calling one does not."""
    with ThreadPoolExecutor(1, initializer=give_way) as starter:
        return starter.submit(start).result()
