"""Where a run's job is computed. The server commits its result, wherever that was."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from core.apps.workers import Workers
from core.datasets.store import Store
from core.datasets.table import Table
from core.sql.sandbox import Pool

T = TypeVar("T")


@dataclass(frozen=True)
class Site:
    """All that a job may use, on a server or on a worker. It has no catalog."""

    heavy: Pool
    store: Store
    app_workers: Workers


class Executor:
    """Computes on the calling thread."""

    is_remote = False

    def __init__(self, here: Site, threads: int) -> None:
        self.here, self._threads = here, threads

    def compute(self, job: Callable[[Site], T], inputs: Iterable[Table]) -> T:
        """A job can be pickled, and computed twice with no harm. `inputs` is what it reads."""
        return job(self.here)

    def width(self) -> int:
        """How many jobs are worth computing at once."""
        return min(os.cpu_count() or 1, self._threads)

    def close(self) -> None:
        self.here.app_workers.close()
