"""The Dask worker's side: the same sandbox and store as on a server, kept between jobs."""

import atexit
import pickle
import threading
from contextlib import ExitStack, closing
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, Self

from distributed import get_worker

from core.apps.workers import Workers
from core.datasets.store import Store
from core.errors import Refusal
from core.runs.cluster.errors import ClusterUnavailable
from core.runs.executor import Site
from core.scratch import own_scratch
from core.settings import EngineSettings
from core.sql.errors import FileMissing, StorageUnavailable
from core.sql.sandbox import Cancellation, machine_memory_bytes
from core.storage.files import DATA, open_files

_SQL_SHARE = 0.6  # of a worker's memory. Dask pauses it at 80%, and ends it at 95%.
_WATCH_SECONDS = 0.2

_opening = threading.Lock()


class Place(NamedTuple):
    """What a worker is told of the workspace. It holds no secret."""

    release: str
    data: Path
    storage_url: str | None
    run_seconds: float

    @classmethod
    def of(cls, settings: EngineSettings) -> Self:
        return cls(
            version("sluicegate"), settings.data_folder, settings.storage_url, settings.run_seconds
        )


def compute(place: Place, job: bytes) -> Any:
    """A refusal is returned, since it may quote rows and Dask would log what is raised."""
    worker, cancellation, done = get_worker(), Cancellation(), threading.Event()
    task = worker.state.tasks[worker.get_current_task()]

    def watch() -> None:
        """Dask lets a task run on when nobody wants it any more."""
        while not done.wait(_WATCH_SECONDS):
            if task.state == "cancelled":
                cancellation.cancel()

    threading.Thread(target=watch, name="cancellation", daemon=True).start()
    try:
        with _opening:
            site = _site(place)
        with cancellation.applied():
            return pickle.loads(job)(site)
    except Refusal as refusal:
        return refusal
    except OSError as error:
        kind = FileMissing if isinstance(error, FileNotFoundError) else StorageUnavailable
        return kind(f"A worker could not use a file: {error.strerror}.")
    finally:
        done.set()


@cache
def _site(place: Place) -> Site:
    if (own := version("sluicegate")) != place.release:
        raise ClusterUnavailable(f"A worker has Sluicegate {own}, and the server {place.release}.")
    if not (place.storage_url or (place.data / DATA).is_dir()):
        raise ClusterUnavailable(
            f"A worker does not see the data folder {place.data}.",
            hint="Mount it there at the same path, or set SLUICEGATE_STORAGE_URL.",
        )
    worker, stack = get_worker(), ExitStack()
    atexit.register(stack.close)
    # A file is moved into a folder of data files, so it must be written on the same disk.
    beside = Path(worker.local_directory) if place.storage_url else place.data
    store = Store(
        open_files(place.data, place.storage_url), stack.enter_context(own_scratch(beside))
    )
    memory = (worker.memory_manager.memory_limit or machine_memory_bytes()) * _SQL_SHARE
    app_workers = stack.enter_context(closing(Workers(place.run_seconds)))
    return Site(store.pool(worker.state.nthreads, memory, place.run_seconds), store, app_workers)
