"""The catalog in PostgreSQL, where the writes of all servers take turns by an advisory lock."""

import copy
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection, NullPool, func, select, text
from sqlalchemy.exc import OperationalError
from sqlmodel import Session

from core.catalog.database import Catalog, Lease, Transaction
from core.catalog.shared.engines import open_engine
from core.catalog.shared.keeper import Keeper
from core.catalog.shared.relay import Relay
from core.events import ANY, Event, Events, Topic

# Locks belong to a database, and each of its schemas may hold a workspace.
_KEY = text("SELECT current_schema()::regnamespace::oid::int")
_WRITING, _LEADING = 0x5107_0001, 0x5107_0002
_TAKE_TURN = text(f"SELECT pg_advisory_xact_lock({_WRITING}, :key)")
_LEAD = text(f"SELECT pg_try_advisory_lock({_LEADING}, :key)")
_HAS_ENDED = text("SELECT pg_try_advisory_xact_lock_shared(:lease)")


class SharedCatalog(Catalog):
    is_shared = True
    _lease: Lease | None = None

    def __init__(self, url: str, events: Events, lease_seconds: float) -> None:
        self._events, self._lease_seconds = events, lease_seconds
        self._lock = threading.Lock()
        self._readers = open_engine(
            url, lease_seconds, isolation_level="REPEATABLE READ", pool_size=8, max_overflow=16
        )
        self._writers = open_engine(
            url, lease_seconds, writes=True, isolation_level="READ COMMITTED"
        )
        self._sessions = open_engine(
            url, lease_seconds, isolation_level="AUTOCOMMIT", poolclass=NullPool
        )
        with self._writers.connect() as connection:
            self._key = {"key": connection.execute(_KEY).scalar_one()}
        self._relay = Relay(self._sessions, f"sluicegate_{self._key['key'] % 2**32}", events)

    @contextmanager
    def _alone(self, actor: str) -> Iterator[Transaction]:
        with (
            self._lock,
            self._writers.connect() as connection,
            Transaction(connection, actor) as transaction,
        ):
            transaction.connection().execute(_TAKE_TURN, self._key)
            if self._lease and (self._lease.is_lost or self.has_ended(transaction, self.lease_id)):
                self._lease.is_lost = True
                self._events.publish(Event(Topic.LEASE_MOVED))
                raise OperationalError(None, None, ConnectionError("this server's lease has ended"))
            yield transaction
            transaction.flush()
            self._relay.send(connection, transaction.announcements)
            try:
                transaction.commit()
            except OperationalError:
                # It may have committed, so work that would try again starts over from the catalog.
                if self._lease:
                    self._lease.is_lost = True
                for topic in Topic:
                    self._events.publish(Event(topic, ANY))
                raise

    @contextmanager
    def leased(self, *, may_lead: bool = True) -> Iterator[Lease]:
        fenced = copy.copy(self)
        lease = fenced._lease = Lease(fenced)
        fenced.lease_id = secrets.randbits(62)
        lead = _LEAD.bindparams(**self._key) if may_lead else None
        with self._sessions.connect() as connection:
            try:
                with Keeper(connection, lease, self._events, lead).keeping(self._lease_seconds):
                    yield lease
            finally:
                self._give_up(connection)

    def _give_up(self, connection: Connection) -> None:
        """The other servers hear at once that the lead may be free."""
        if not connection.invalidated:
            with suppress(OperationalError):
                connection.execute(select(func.pg_advisory_unlock_all()))
                self._relay.send(connection, [Event(Topic.LEASE_MOVED)])

    def has_ended(self, session: Session, lease_id: int | None) -> bool:
        asking = session.connection().execute
        return lease_id is None or asking(_HAS_ENDED, {"lease": lease_id}).scalar_one()

    def close(self) -> None:
        self._relay.close()
        for engine in (self._readers, self._writers, self._sessions):
            engine.dispose()
