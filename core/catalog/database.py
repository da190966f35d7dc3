"""Transactions on the catalog: many readers, and one writer at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from sqlalchemy import Connection, Engine
from sqlmodel import Session

from core.catalog.migrating import upgrade
from core.errors import Refusal
from core.events import Event, Events, Topic
from core.monitoring.logs import Fields, log_event

_writes_forbidden: ContextVar[bool] = ContextVar("writes_forbidden", default=False)


class CatalogUnavailable(Refusal):
    """The catalog did not answer, or has no room. A change may or may not have been made."""

    status = 503


class _OnConnection(Session):
    """The transaction is the connection's, so work with no ORM objects pays nothing for the ORM."""

    def __init__(self, connection: Connection, *, autoflush: bool) -> None:
        super().__init__(connection, autoflush=autoflush, join_transaction_mode="rollback_only")
        self._connection, self._begun = connection, connection.begin()

    def connection(self, *_: object, **__: object) -> Connection:
        """Its statements do not see changes to objects until those are flushed."""
        return self._connection

    def commit(self) -> None:
        self.flush()
        self._begun.commit()  # raises if a flush that failed has rolled it back

    def rollback(self) -> None:
        super().rollback()
        self._connection.rollback()  # where no object was used, the ORM has not done that
        self.info.clear()
        self._begun = self._connection.begin()


class Transaction(_OnConnection):
    """A write. What it announces is published only once it has committed."""

    def __init__(self, connection: Connection, actor: str) -> None:
        super().__init__(connection, autoflush=True)
        self.actor = actor
        self.announcements: dict[Event, None] = {}
        self.records: list[tuple[str, Fields]] = []

    def record(self, event: str, **fields: str | float | None) -> None:
        """For the server's log."""
        self.records.append((event, fields))

    def announce(
        self, topic: Topic, subject: int | str | None = None, detail: object = None
    ) -> None:
        self.announcements[Event(topic, subject, detail)] = None

    def retract(self, topic: Topic, subject: int | None) -> None:
        self.announcements.pop(Event(topic, subject), None)


@dataclass
class Lease:
    """A server's right to background work. What it claims is taken over once this has ended."""

    catalog: "Catalog"  # commits nothing after that
    leads: bool = False  # it is the one server that does what only one may
    is_lost: bool = False


class Catalog(ABC):
    is_shared: bool
    lease_id: int | None = None
    _readers: Engine
    _events: Events

    @contextmanager
    def read(self) -> Iterator[Session]:
        """A consistent view. What it loads stays readable after."""
        with self._readers.connect() as own, _OnConnection(own, autoflush=False) as session:
            yield session

    @contextmanager
    def write(self, actor: str = "Sluicegate") -> Iterator[Transaction]:
        if _writes_forbidden.get():
            raise RuntimeError("a read or a plan tried to change the catalog")
        with self._alone(actor) as transaction:
            yield transaction
        for announcement in transaction.announcements:
            self._events.publish(announcement)
        for record in transaction.records:
            log_event(*record)

    @abstractmethod
    def _alone(self, actor: str) -> AbstractContextManager[Transaction]:
        """Begins once no other write is under way, on any server, and commits at its end."""

    @abstractmethod
    def leased(self, *, may_lead: bool = True) -> AbstractContextManager[Lease]: ...

    @abstractmethod
    def has_ended(self, session: Session, lease_id: int | None) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...

    def migrate(self) -> None:
        with self._alone("Sluicegate") as transaction:
            upgrade(transaction.connection())


@contextmanager
def writes_forbidden(forbidden: bool = True) -> Iterator[None]:
    token = _writes_forbidden.set(forbidden)
    try:
        yield
    finally:
        _writes_forbidden.reset(token)
