"""The second wall around SQL: pools of DuckDB instances that can reach nothing but data files."""

import asyncio
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Protocol, TypeVar
from uuid import uuid4

import duckdb

from core.errors import Refusal
from core.priority import giving_way
from core.sql import errors
from core.sql.quoting import string
from core.sql.statement import empty_instance

Connection = duckdb.DuckDBPyConnection
T = TypeVar("T")

# What a file system in Python raises comes out of DuckDB as the text of a traceback.
_FROM_STORAGE = re.compile("The storage at .* could not be used: .*")
_NO_FILE = re.compile("No files found|No such file|NoSuchKey")


class Interruptible(Protocol):
    def interrupt(self) -> None:
        """Ends a wait on another thread. It must not block, and may be called again."""


class Cancellation:
    """Interrupts, from any thread, the queries that run inside `with cancellation.applied()`."""

    def __init__(self) -> None:
        self.requested = threading.Event()
        self.connections: set[Interruptible] = set()
        self.lock = threading.Lock()

    @contextmanager
    def applied(self) -> Iterator[None]:
        token = _cancellation.set(self)
        try:
            yield
        finally:
            _cancellation.reset(token)

    @contextmanager
    def watching(self, connection: Interruptible) -> Iterator[None]:
        with self.lock:
            if self.requested.is_set():
                raise errors.Cancelled
            self.connections.add(connection)
        try:
            yield
        finally:
            with self.lock:
                self.connections.remove(connection)

    def cancel(self) -> None:
        with self.lock:
            self.requested.set()
            for connection in self.connections:
                connection.interrupt()
            # An interrupt that lands between two statements is lost, so it is sent again.
            if self.connections:
                threading.Timer(0.05, self.cancel).start()

    interrupt = cancel  # so that one can be watched by another


_cancellation: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


def stop_if_cancelled() -> None:
    """For long work in Python, which no interrupt reaches."""
    if (cancellation := _cancellation.get()) and cancellation.requested.is_set():
        raise errors.Cancelled


def interruptible(work: Interruptible) -> AbstractContextManager[None]:
    """For a wait outside DuckDB, which a cancellation should end too."""
    return (_cancellation.get() or Cancellation()).watching(work)


async def in_thread(function: Callable[..., T], *arguments: object) -> T:
    """Runs off the event loop. Cancelling the wait also interrupts the function's queries."""
    cancellation = Cancellation()
    try:
        with cancellation.applied():
            return await asyncio.to_thread(function, *arguments)
    except asyncio.CancelledError:
        cancellation.cancel()
        raise


class Pool:
    """Locked instances, one job each, because DuckDB's limits belong to an instance."""

    def __init__(
        self,
        *,
        size: int,
        memory_bytes: int,
        seconds: float,
        folders: Sequence[Path | str],
        spill: Path,
        errors_as_json: bool = False,
        file_system: Any = None,
        gives_way: bool = False,
    ) -> None:
        self._file_system, self._gives_way = file_system, gives_way
        self._errors_as_json = errors_as_json
        self._memory_bytes = memory_bytes
        self._seconds = seconds
        self._folders = folders
        self._spill = spill
        self._slots = threading.BoundedSemaphore(size)
        self._lock = threading.Lock()
        self._idle: list[Connection] = []

    @contextmanager
    def connection(self, *, lasting: bool = False) -> Iterator[Connection]:
        """A connection whose temporary objects end with it, and whose errors are refusals.

        A `lasting` one is the instance's own, which keeps them. It is never for users' SQL.
        """
        cancellation = _cancellation.get() or Cancellation()
        with (
            self._instance(cancellation) as instance,
            nullcontext(instance) if lasting else instance.cursor() as connection,
        ):
            try:
                with cancellation.watching(connection):
                    yield connection
            except duckdb.InterruptException as error:
                if cancellation.requested.is_set():
                    raise errors.Cancelled from error
                raise errors.TimeLimitExceeded(
                    f"The query was stopped at its time limit of {self._seconds:g} seconds."
                ) from error
            except duckdb.Error as error:
                refusal = refusal_for(error)
                refusal.while_reading = True
                raise refusal from error

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _instance(self, cancellation: Cancellation) -> Iterator[Connection]:
        while not self._slots.acquire(timeout=0.05):
            if cancellation.requested.is_set():
                raise errors.Cancelled
        try:
            with self._lock:
                instance = self._idle.pop() if self._idle else None
            instance = instance or (giving_way(self._open) if self._gives_way else self._open())
            try:
                yield instance
            finally:
                self._idle.append(instance)
        finally:
            self._slots.release()

    def _open(self) -> Connection:
        instance = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "allow_community_extensions": False,
                "allow_persistent_secrets": False,
                "python_enable_replacements": False,
                # An instance holds no data, so a fault in one query need not retire it.
                "disable_database_invalidation": True,
                "errors_as_json": self._errors_as_json,
                "memory_limit": f"{self._memory_bytes}B",
                "max_execution_time": round(self._seconds * 1000),
                "temp_directory": str(self._spill / uuid4().hex),
            }
        )
        if self._file_system:
            instance.register_filesystem(self._file_system)
        folders = ", ".join(string(str(folder)) for folder in self._folders)
        instance.execute(
            "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian';"
            f"SET allowed_directories = [{folders}];"
            "SET enable_external_access = false; SET lock_configuration = true"
        )
        return instance


def refusal_for(error: duckdb.Error, place: str = "") -> Refusal:
    kinds: dict[type[duckdb.Error], type[Refusal]] = {
        duckdb.ParserException: errors.InvalidSql,
        duckdb.BinderException: errors.InvalidSql,
        duckdb.CatalogException: errors.InvalidSql,
        duckdb.PermissionException: errors.SqlNotAllowed,
        duckdb.OutOfMemoryException: errors.MemoryLimitExceeded,
        duckdb.IOException: errors.StorageUnavailable,
    }
    message = str(error)
    kind = kinds.get(type(error), errors.QueryFailed)
    if type(error) is duckdb.Error and (outage := _FROM_STORAGE.search(message)):
        kind, place, message = errors.StorageUnavailable, "", outage[0]
    if kind is errors.StorageUnavailable and _NO_FILE.search(message):
        kind = errors.FileMissing
    if isinstance(error, duckdb.OutOfMemoryException):
        message = message.partition("\n")[0]  # the rest advises settings that are locked
    return kind(place + message[:2000])


def machine_memory_bytes() -> int:
    """What DuckDB would take for itself: 80% of the machine's or the container's memory."""
    with empty_instance().cursor() as connection:
        [(size,)] = connection.execute(
            "SELECT parse_formatted_bytes(current_setting('memory_limit'))"
        ).fetchall()
    return int(size)
