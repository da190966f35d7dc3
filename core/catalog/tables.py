"""The catalog's tables. Any change here needs a migration beside it."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, DateTime, Dialect, Index, TypeDecorator, text
from sqlalchemy import Enum as SqlEnum
from sqlmodel import Field, SQLModel

SQLModel.metadata.naming_convention = {
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "pk": "pk_%(table_name)s",
}
# SQLite would otherwise give a deleted row's id to the next one.
_IDS_NEVER_REUSED = {"sqlite_autoincrement": True}


def now() -> datetime:
    return datetime.now(UTC)


class _Utc(TypeDecorator[datetime]):
    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def _id() -> Any:
    return Field(default=None, primary_key=True)


def _time(**options: Any) -> Any:
    return Field(sa_type=_Utc, **options)


def _json(**options: Any) -> Any:
    stored: Any = JSON(none_as_null=True)
    return Field(sa_type=stored, **options)


def _choice(choices: type[StrEnum], **options: Any) -> Any:
    stored: Any = SqlEnum(
        choices, native_enum=False, length=32, values_callable=lambda kind: list(map(str, kind))
    )
    return Field(sa_type=stored, **options)


def _index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    only = text(where)
    return Index(name, *columns, unique=unique, sqlite_where=only, postgresql_where=only)


class User(SQLModel, table=True):
    __table_args__ = _IDS_NEVER_REUSED
    id: int = _id()
    name: str = Field(unique=True)


class CredentialKind(StrEnum):
    LINK = "link"
    SESSION = "session"
    READ_KEY = "read"
    WRITE_KEY = "write"


class Credential(SQLModel, table=True):
    digest: str = Field(primary_key=True)
    kind: CredentialKind = _choice(CredentialKind)
    user_id: int = Field(foreign_key="user.id")
    name: str | None = Field(default=None, unique=True)
    created_at: datetime = _time(default_factory=now)
    expires_at: datetime | None = _time(default=None)


class Setting(SQLModel, table=True):
    """A choice made in the running product. Values may hold secrets, so all are encrypted."""

    name: str = Field(primary_key=True)
    sealed: str


class AuditEntry(SQLModel, table=True):
    __table_args__ = _IDS_NEVER_REUSED
    id: int = _id()
    at: datetime = _time(default_factory=now)
    actor: str
    door: str
    operation: str
    summary: str


class Dataset(SQLModel, table=True):
    __table_args__ = (
        _index("uq_dataset_name", "name", where="deleted_at IS NULL", unique=True),
        _IDS_NEVER_REUSED,
    )
    id: int = _id()
    name: str
    tier: str
    version: int = 0
    schema_version: int = 0  # the version that last changed the columns or the partitioning
    rows: int = 0
    columns: list[dict[str, str]] = _json()
    partition_by: list[str] = _json()
    updated_at: datetime = _time(default_factory=now)
    updated_by: str
    update_by: dict[str, str] | None = _json(default=None)
    update_due_at: datetime | None = _time(default=None, index=True)
    overdue_since: datetime | None = _time(default=None)
    deleted_at: datetime | None = _time(default=None)


class DatasetVersion(SQLModel, table=True):
    dataset_id: int = Field(foreign_key="dataset.id", primary_key=True)
    number: int = Field(primary_key=True)
    action: str
    rows: int
    layout: dict[str, Any] | None = _json(default=None)  # only where it changed
    written_at: datetime = _time(default_factory=now)
    written_by: str
    run_id: int | None = None


class DatasetFile(SQLModel, table=True):
    """A file belongs to the versions from `added_in` up to, and without, `removed_in`."""

    __table_args__ = (
        Index(None, "dataset_id", "added_in"),
        Index(None, "dataset_id", "removed_in", "partition"),
        _IDS_NEVER_REUSED,
    )
    id: int = _id()
    dataset_id: int = Field(foreign_key="dataset.id")
    name: str = Field(index=True)
    added_in: int
    removed_in: int | None = None
    partition: str
    description: str  # the whole DataFile, as JSON


class Pipeline(SQLModel, table=True):
    __table_args__ = (
        _index("uq_pipeline_name", "name", where="deleted_at IS NULL", unique=True),
        _IDS_NEVER_REUSED,
    )
    id: int = _id()
    name: str
    revision: int = 0
    last_change: str = ""
    working_version: int = 0
    deployed_version: int | None = None
    enabled: bool = True
    produces: str | None = Field(default=None, unique=True)  # a dataset has one producer
    next_run_at: datetime | None = _time(default=None, index=True)
    deleted_at: datetime | None = _time(default=None)


class PipelineVersion(SQLModel, table=True):
    pipeline_id: int = Field(foreign_key="pipeline.id", primary_key=True)
    number: int = Field(primary_key=True)
    definition: str
    destination: str | None = Field(default=None, index=True)
    saved_at: datetime = _time(default_factory=now)
    saved_by: str
    deployed_at: datetime | None = _time(default=None)


class DeployedSource(SQLModel, table=True):
    """An edge of the graph: the Deployed version of this pipeline reads this dataset."""

    pipeline_id: int = Field(foreign_key="pipeline.id", primary_key=True)
    dataset: str = Field(primary_key=True, index=True)


class Cursor(SQLModel, table=True):
    """The version up to which a pipeline has consumed one partition of a source."""

    pipeline_id: int = Field(foreign_key="pipeline.id", primary_key=True)
    dataset_id: int = Field(foreign_key="dataset.id", primary_key=True)
    partition: str = Field(primary_key=True)
    version: int


class RunState(StrEnum):
    QUEUED = "Queued"
    DISPATCHED = "Dispatched"
    RUNNING = "Running"
    COMPLETED = "Completed"
    FAILED = "Failed"
    CANCELLED = "Cancelled"

    @property
    def ended(self) -> bool:
        return self in (RunState.COMPLETED, RunState.FAILED, RunState.CANCELLED)


class Trigger(StrEnum):
    MANUAL = "Manual"
    EVENT = "Event"
    SYSTEM = "System"
    SCHEDULE = "Schedule"


class Backfill(SQLModel, table=True):
    __table_args__ = _IDS_NEVER_REUSED
    id: int = _id()
    pipeline_id: int = Field(foreign_key="pipeline.id")
    run_ids: list[int] = _json()
    started_at: datetime = _time(default_factory=now)


class Run(SQLModel, table=True):
    __table_args__ = (
        _index(
            "uq_run_active", "pipeline_id", where="state IN ('Dispatched', 'Running')", unique=True
        ),
        Index(None, "pipeline_id", "state", "run_values"),
        Index(None, "state", "pipeline_id", "id"),
        _IDS_NEVER_REUSED,
    )
    id: int = _id()
    pipeline_id: int = Field(foreign_key="pipeline.id", index=True)
    state: RunState = _choice(RunState, default=RunState.QUEUED)
    trigger: Trigger = _choice(Trigger)
    run_values: str  # canonical JSON, so that equal values are equal text
    rebuild: bool = False
    cascade: bool = False
    backfill_only: bool = False  # nothing else has asked for it, so it ends with its backfill
    first_run: dict[str, Any] | None = _json(default=None)
    attempt: int = 0
    pipeline_version: int | None = None
    source_versions: dict[str, int] | None = _json(default=None)
    rows_written: int | None = None
    error: dict[str, Any] | None = _json(default=None)
    queued_at: datetime = _time(default_factory=now)
    started_at: datetime | None = _time(default=None)
    finished_at: datetime | None = _time(default=None)


class Alert(SQLModel, table=True):
    __table_args__ = (
        _index("uq_alert_open", "kind", "subject", "part", where="closed_at IS NULL", unique=True),
        _IDS_NEVER_REUSED,
    )
    id: int = _id()
    kind: str
    subject: str
    part: str  # a failed run's values, so that one day's success does not hide another's failure
    headline: str
    detail: str
    raised_at: datetime = _time(default_factory=now)
    closed_at: datetime | None = _time(default=None)
    send_at: datetime | None = _time(default=None, index=True)
    send_attempts: int = 0
    send_error: str | None = None


class Conversation(SQLModel, table=True):
    id: str = Field(primary_key=True)
    owner_id: int = Field(foreign_key="user.id", index=True)
    title: str = ""
    tour_pipeline: str | None = None  # set where the conversation replays the tour
    updated_at: datetime = _time(default_factory=now)


class ConversationEntry(SQLModel, table=True):
    conversation_id: str = Field(foreign_key="conversation.id", primary_key=True)
    position: int = Field(primary_key=True)
    body: str
    at: datetime = _time(default_factory=now)


class ProposalState(StrEnum):
    PENDING = "pending"
    APPLIED = "applied"
    DECLINED = "declined"
    STALE = "stale"
    FAILED = "failed"
    EXPIRED = "expired"
    SUPERSEDED = "superseded"


class Proposal(SQLModel, table=True):
    id: str = Field(primary_key=True)
    conversation_id: str = Field(foreign_key="conversation.id", index=True)
    from_model: bool
    operation: str
    arguments: dict[str, Any] = _json()
    preview: dict[str, Any] = _json()
    plan: str
    kept_files: list[str] = _json()
    state: ProposalState = _choice(ProposalState, default=ProposalState.PENDING, index=True)
    result: dict[str, Any] | None = _json(default=None)
    error: dict[str, Any] | None = _json(default=None)
    reason: str | None = None
    proposed_at: datetime = _time(default_factory=now)
    expires_at: datetime = _time()
    decided_at: datetime | None = _time(default=None)
