"""The catalog tables of syncs."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import BigInteger, bindparam
from sqlmodel import Field, Session, SQLModel, col, or_, select

from core.catalog.fields import (
    IDS_NEVER_REUSED,
    choice_field,
    id_field,
    json_field,
    partial_index,
    time_field,
)
from core.catalog.tables import now


class SyncState(StrEnum):
    NEW = "NEW"
    RUNNING = "RUNNING"
    PAUSED = "PAUSED"
    STOPPED = "STOPPED"
    COMPLETED = "COMPLETED"
    FAILED = "FAILED"


class Sync(SQLModel, table=True):
    __table_args__ = (
        partial_index("uq_sync_name", "name", where="deleted_at IS NULL", unique=True),
        IDS_NEVER_REUSED,
    )
    id: int = id_field()
    name: str
    revision: int = 0
    last_change: str = ""
    definition: str
    started_with: str | None = None  # the definition that runs
    desired_state: SyncState = choice_field(SyncState, default=SyncState.NEW)
    observed_state: SyncState = choice_field(SyncState, default=SyncState.NEW)
    epoch: int = 0  # moves with each command. Work begun under an earlier one commits nothing.
    progress: str
    label: str  # names what it keeps in databases, such as its replication slot
    kept_in_source: str | None = None  # the connections in which it keeps something
    kept_in_target: str | None = None
    releasing: bool = False  # what it keeps there is still to be removed
    next_run_at: datetime | None = time_field(default=None)
    error: dict[str, Any] | None = json_field(default=None)
    errors: int = 0
    lag_seconds: float | None = None
    retained_bytes: int | None = Field(default=None, sa_type=BigInteger)
    last_synced_at: datetime | None = time_field(default=None)
    deleted_at: datetime | None = time_field(default=None)

    @property
    def state(self) -> SyncState:
        """What commands are judged by: the last one, unless the work has ended since."""
        ended = self.observed_state in (SyncState.COMPLETED, SyncState.FAILED)
        running = self.desired_state == SyncState.RUNNING
        return self.observed_state if running and ended else self.desired_state


class Use(StrEnum):
    CONNECTION = "connection"
    READS = "reads"
    WRITES = "writes"
    CHANGES_BY_KEY = "changes by key"


class SyncUse(SQLModel, table=True):
    """A connection or a dataset that a sync's definition, or the one that it runs, names."""

    sync_id: int = Field(foreign_key="sync.id", primary_key=True)
    use: Use = choice_field(Use, primary_key=True)
    name: str = Field(primary_key=True, index=True)


class SyncLogEntry(SQLModel, table=True):
    __table_args__ = IDS_NEVER_REUSED
    id: int = id_field()
    sync_id: int = Field(foreign_key="sync.id", index=True)
    at: datetime = time_field(default_factory=now)
    level: str
    message: str


_USERS = (
    select(Sync.name)
    .join(SyncUse)
    .where(SyncUse.name == bindparam("name"), SyncUse.use == bindparam("use"))
    .order_by(Sync.name)
)


def _users(session: Session, name: str, *uses: Use) -> list[str]:
    run = session.connection().execute
    return [each for use in uses for each in run(_USERS, {"name": name, "use": use}).scalars()]


def writer_of(session: Session, dataset: str) -> str | None:
    return next(iter(_users(session, dataset, Use.WRITES)), None)


def is_changed_by_key(session: Session, dataset: str) -> bool:
    return bool(_users(session, dataset, Use.CHANGES_BY_KEY))


def using_dataset(session: Session, dataset: str) -> list[str]:
    return _users(session, dataset, Use.WRITES, Use.READS)


def syncs_with_position(session: Session, connection: str) -> list[Sync]:
    """In its log. One that has tried to clear up there, and has raised an alert, has none."""
    keeping = select(Sync).where(Sync.kept_in_source == connection).order_by(Sync.name)
    return [each for each in session.exec(keeping) if not (each.releasing and each.error)]


def syncs_using(session: Session, connection: str) -> list[str]:
    """A deleted sync counts until it has tried to remove what it keeps there."""
    keeping = select(Sync.name).where(
        or_(Sync.kept_in_source == connection, Sync.kept_in_target == connection),
        or_(col(Sync.deleted_at).is_(None), col(Sync.error).is_(None)),
    )
    return sorted({*_users(session, connection, Use.CONNECTION), *session.exec(keeping)})
