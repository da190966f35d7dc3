"""Keeps the Delta tables in step with the catalog."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from filelock import FileLock
from sqlmodel import col

from core.catalog.tables import Dataset
from core.datasets.lookup import ALL_DATASETS
from core.errors import InternalError, Refusal
from core.events import Event, Topic
from core.exports.delta_folder import DeltaFolder, delta_root, withdraw
from core.exports.delta_schema import DeltaCannotHold
from core.extras import require_extra
from core.outages import log_failure
from core.sql.errors import Cancelled, StorageUnavailable
from core.sql.sandbox import Cancellation
from core.workspace import Workspace

REST_SECONDS = 0.5  # versions that arrive in this time become one commit
TIDY_SECONDS = 3600.0
_RETRY_SECONDS = 10.0
_PUBLISHED = ALL_DATASETS.where(col(Dataset.published_as_delta))

log = logging.getLogger(__name__)


class DeltaNotInstalled(Refusal):
    """Delta tables need the `delta` extra."""


def require_deltalake() -> None:
    require_extra("delta", "deltalake", "A Delta table", DeltaNotInstalled)


@dataclass
class Followed:
    folder: DeltaFolder
    version: int | None = None  # the dataset's version that the table holds
    refusal: Refusal | None = None  # why that is not the newest
    tried: tuple[int, float] = (0, 0.0)  # the version that it last tried to follow, and when


class Follower:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._followed: dict[tuple[int, str], Followed] = {}
        self._lock = FileLock(workspace.settings.data_folder / "delta.lock")  # servers may share it
        self._woken = threading.Event()
        self._stopping = Cancellation()

    def catch_up(self, name: str | None = None) -> Followed | None:
        """Follows each dataset that has moved. With a name, only that one, moved or not."""
        with self._lock:
            with self._workspace.catalog.read() as session:
                published = {(each.id, each.name): each for each in session.exec(_PUBLISHED)}
            self._followed = {
                key: self._followed.get(key) or Followed(DeltaFolder(self._workspace, dataset))
                for key, dataset in published.items()
            }
            names = {dataset.name for dataset in published.values()}
            for folder in delta_root(self._workspace).glob("*/"):
                if folder.name not in names:
                    withdraw(self._workspace, folder)
            for key, dataset in published.items():
                if dataset.name == name:
                    return self._follow(self._followed[key], dataset)
                if name is None and _is_due(self._followed[key], dataset):
                    self._follow(self._followed[key], dataset)
        return None

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._workspace.events.served_by("delta", self._notice, self._work, self._stop):
            yield

    def _stop(self) -> None:
        self._stopping.cancel()
        self._woken.set()

    def _notice(self, event: Event) -> None:
        if event.topic == Topic.WORKSPACE_CHANGED:
            self._woken.set()

    def _follow(self, followed: Followed, dataset: Dataset) -> Followed:
        was_current = followed.refusal is None
        try:
            require_deltalake()
            followed.folder.follow(dataset)
            followed.version, followed.refusal = dataset.version, None
        except Cancelled:
            raise
        except (DeltaCannotHold, DeltaNotInstalled) as refusal:
            # Waiting will not mend it, and old rows must not pass for the current ones.
            withdraw(self._workspace, delta_root(self._workspace) / dataset.name)
            followed.version, followed.refusal = None, refusal
        except Refusal as refusal:
            followed.refusal = refusal
        except OSError as error:
            followed.refusal = StorageUnavailable(f"The table could not be written: {error}")
        except Exception:
            log.exception("Publishing %s as Delta hit a fault", dataset.name)
            followed.refusal = InternalError()
        if followed.refusal and was_current:
            log.warning("The Delta table of %s is not current: %s", dataset.name, followed.refusal)
        followed.tried = (dataset.version, time.monotonic())
        return followed

    def _work(self) -> None:
        tidy_at = 0.0
        while not self._stopping.requested.is_set():
            started, wait = time.thread_time(), _RETRY_SECONDS
            try:
                with self._stopping.applied():
                    self.catch_up()
                if time.monotonic() >= tidy_at:
                    self._tidy()
                    tidy_at = time.monotonic() + TIDY_SECONDS
                if not any(map(_may_mend, self._followed.values())):
                    wait = TIDY_SECONDS
            except Cancelled:
                return
            except Exception as error:
                log_failure(
                    log, "The Delta tables could not be updated, and will be tried again", error
                )
            # A table of very many files must not take the server's time from everything else.
            self._stopping.requested.wait(max(REST_SECONDS, 4 * (time.thread_time() - started)))
            self._woken.wait(wait)
            self._woken.clear()

    def _tidy(self) -> None:
        with self._lock:
            for followed in self._followed.values():
                if followed.version and not followed.refusal:
                    followed.folder.tidy()


def _is_due(followed: Followed, dataset: Dataset) -> bool:
    version, moment = followed.tried
    has_waited = time.monotonic() - moment >= _RETRY_SECONDS
    return version != dataset.version or (_may_mend(followed) and has_waited)


def _may_mend(followed: Followed) -> bool:
    return not isinstance(followed.refusal, DeltaCannotHold | DeltaNotInstalled | None)
