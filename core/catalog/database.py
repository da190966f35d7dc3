"""Transactions on the catalog: many readers, and one writer at a time."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import TypeVar

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, PoolProxiedConnection, create_engine, event
from sqlmodel import Session
from sqlmodel.sql.expression import SelectOfScalar

from core.catalog.tables import App, Dataset, Pipeline
from core.errors import Refusal
from core.events import Event, Events, Topic

Named = TypeVar("Named", App, Dataset, Pipeline)

_writes_forbidden: ContextVar[bool] = ContextVar("writes_forbidden", default=False)


class NewerDataFolder(Refusal):
    """This data folder was written by a newer release of Sluicegate. Upgrade to open it."""


class Transaction(Session):
    """A write. What it announces is published only once it has committed."""

    def __init__(self, connection: Connection, actor: str) -> None:
        super().__init__(connection, expire_on_commit=False)
        self.actor = actor
        self.announcements: dict[Event, None] = {}

    def announce(
        self, topic: Topic, subject: int | str | None = None, detail: object = None
    ) -> None:
        self.announcements[Event(topic, subject, detail)] = None

    def retract(self, topic: Topic, subject: int | None) -> None:
        self.announcements.pop(Event(topic, subject), None)


class Catalog:
    def __init__(self, path: Path, events: Events) -> None:
        self._events = events
        self._lock = threading.Lock()
        url = URL.create("sqlite", database=str(path))
        self._readers = create_engine(url, pool_size=8, max_overflow=-1)
        self._writers = create_engine(url)
        for engine in (self._readers, self._writers):
            event.listen(engine, "connect", _configure)
        self._readers.dialect.do_begin = partial(_begin, "DEFERRED")  # type: ignore[method-assign]
        self._writers.dialect.do_begin = partial(_begin, "IMMEDIATE")  # type: ignore[method-assign]
        self._writer = self._writers.connect()
        try:
            with self._writer.begin():
                command.upgrade(migration_config(self._writer), "head")
        except CommandError as error:
            self.close()
            raise NewerDataFolder from error

    def read(self) -> Session:
        """A consistent view, for use in a `with` block. What it loads stays readable after."""
        return Session(self._readers, autoflush=False)

    @contextmanager
    def write(self, actor: str = "Sluicegate") -> Iterator[Transaction]:
        if _writes_forbidden.get():
            raise RuntimeError("a read or a plan tried to change the catalog")
        with self._lock, Transaction(self._writer, actor) as transaction:
            yield transaction
            transaction.commit()
        for announcement in transaction.announcements:
            self._events.publish(announcement)

    def close(self) -> None:
        with self._lock:
            self._writer.close()
        self._writers.dispose()
        self._readers.dispose()


def find_named(session: Session, statement: SelectOfScalar[Named], name: str) -> Named | None:
    """A session sees one state of the catalog, so it need ask for each name only once."""
    found: Named | None = session.info.get((statement, name))
    if found is None or found.deleted_at:
        found = session.info[statement, name] = session.exec(
            statement, params={"name": name}
        ).first()
    return found


@contextmanager
def writes_forbidden() -> Iterator[None]:
    token = _writes_forbidden.set(True)
    try:
        yield
    finally:
        _writes_forbidden.reset(token)


def migration_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "core.catalog:migrations")
    return config


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # the driver would put off BEGIN until the first write
    connection.executescript(
        "PRAGMA busy_timeout = 30000; PRAGMA journal_mode = WAL;"
        "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON"
    )


def _begin(mode: str, dbapi_connection: PoolProxiedConnection) -> None:
    """In place of a `begin` listener, with which every statement would pay for events."""
    dbapi_connection.cursor().execute(f"BEGIN {mode}")
