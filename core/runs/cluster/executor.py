"""The server's side. Dask itself computes a job again when its worker is lost."""

import pickle
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any, TypeVar
from uuid import uuid4

from distributed import Client, KilledWorker
from distributed.client import ClosedClientError
from tornado.ioloop import IOLoop

from core.apps.workers import WorkerLost
from core.datasets.table import OutsideFile, Table
from core.errors import Refusal
from core.runs.cluster import worker
from core.runs.cluster.errors import ClusterUnavailable
from core.runs.executor import Executor, Site
from core.settings import EngineSettings
from core.sql.sandbox import interruptible, stop_if_cancelled

T = TypeVar("T")

_CONNECT_SECONDS = 5


class _Waiting(threading.Event):
    interrupt = threading.Event.set


class ClusterExecutor(Executor):
    is_remote = True

    def __init__(self, here: Site, settings: EngineSettings) -> None:
        super().__init__(here, settings.parallel_runs)
        self._address, self._place = settings.cluster, worker.Place.of(settings)
        self._lock = threading.Lock()
        self._client: Any = None
        # One for all clients, since a client that loses its scheduler never ends its own.
        self._loop, began = IOLoop(make_current=False), threading.Event()
        self._thread = threading.Thread(target=self._loop.start, name="dask", daemon=True)
        self._thread.start()
        self._loop.add_callback(began.set)
        began.wait()

    def compute(self, job: Callable[[Site], T], inputs: Iterable[Table]) -> T:
        if any(isinstance(file, OutsideFile) for table in inputs for file in table.files):
            return job(self.here)  # only this server has those
        key, done = f"sluicegate-{uuid4().hex}", _Waiting()
        with self._connected() as client, interruptible(done):
            # As bytes, or Dask would search the job for tasks, and log it on a failure.
            future = client.submit(worker.compute, self._place, pickle.dumps(job), key=key)
            try:
                future.add_done_callback(lambda _: done.set())
                done.wait()
                stop_if_cancelled()
                outcome: T | Refusal = future.result()
            finally:
                future.release()
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    def width(self) -> int:
        with suppress(ClusterUnavailable), self._connected() as client:
            return max(1, sum(client.nthreads().values()))
        return 1

    def close(self) -> None:
        super().close()
        with self._lock:
            if self._client:
                with suppress(OSError):
                    self._client.close(timeout=_CONNECT_SECONDS)
        self._loop.add_callback(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        try:
            with self._lock:
                if not self._client or self._client.status == "closed":
                    self._client = Client(
                        self._address,
                        loop=self._loop,
                        timeout=_CONNECT_SECONDS,
                        set_as_default=False,
                    )
            yield self._client
        except KilledWorker as error:
            raise WorkerLost(
                "Each worker that took the run died. It may need more memory than they have."
            ) from error
        except (OSError, CancelledError, ClosedClientError) as error:
            raise ClusterUnavailable(
                f"The Dask scheduler at {self._address} did not answer."
            ) from error
