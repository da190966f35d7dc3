"""The catalog as a SQLite file, which one server has to itself."""

import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import URL, PoolProxiedConnection, create_engine, event
from sqlmodel import Session

from core.catalog.database import Catalog, Lease, Transaction
from core.events import Events


class EmbeddedCatalog(Catalog):
    is_shared = False

    def __init__(self, path: Path, events: Events) -> None:
        self._events = events
        self._lock = threading.Lock()
        url = URL.create("sqlite", database=str(path))
        self._readers = create_engine(url, pool_size=8, max_overflow=-1, hide_parameters=True)
        self._writers = create_engine(url, hide_parameters=True)
        for engine in (self._readers, self._writers):
            event.listen(engine, "connect", _configure)
        self._readers.dialect.do_begin = partial(_begin, "DEFERRED")  # type: ignore[method-assign]
        self._writers.dialect.do_begin = partial(_begin, "IMMEDIATE")  # type: ignore[method-assign]
        self._writer = self._writers.connect()

    @contextmanager
    def _alone(self, actor: str) -> Iterator[Transaction]:
        with self._lock:
            try:
                with Transaction(self._writer, actor) as transaction:
                    yield transaction
                    transaction.commit()
            except BaseException:  # or the one writer would stay in that transaction for good
                self._writer.rollback()
                self._writer.connection.rollback()
                raise

    @contextmanager
    def leased(self, *, may_lead: bool = True) -> Iterator[Lease]:
        self.lease_id = secrets.randbits(62)
        yield Lease(self, leads=may_lead)

    def has_ended(self, session: Session, lease_id: int | None) -> bool:
        return lease_id != self.lease_id

    def close(self) -> None:
        with self._lock:
            self._writer.close()
        self._writers.dispose()
        self._readers.dispose()


@cache
def empty_catalog() -> bytes:
    """For whoever makes many workspaces, since to copy one is far quicker than to migrate it."""
    with TemporaryDirectory() as folder:
        with closing(EmbeddedCatalog(path := Path(folder, "catalog.db"), Events())) as catalog:
            catalog.migrate()
        return path.read_bytes()


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # the driver would put off BEGIN until the first write
    connection.executescript(
        "PRAGMA busy_timeout = 30000; PRAGMA journal_mode = WAL;"
        "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON"
    )


def _begin(mode: str, dbapi_connection: PoolProxiedConnection) -> None:
    """In place of a `begin` listener, with which every statement would pay for events."""
    dbapi_connection.cursor().execute(f"BEGIN {mode}")
