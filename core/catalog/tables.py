"""The catalog's tables. Any change here needs a migration beside it."""

from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from core.catalog.fields import (
    IDS_NEVER_REUSED,
    added_field,
    choice_field,
    id_field,
    json_field,
    partial_index,
    time_field,
)


def now() -> datetime:
    return datetime.now(UTC)


class Role(StrEnum):
    """Each may do all that the ones before it may."""

    VIEWER = "viewer"
    EDITOR = "editor"
    ADMIN = "admin"

    def includes(self, other: "Role") -> bool:
        order = list(Role)
        return order.index(self) >= order.index(other)


class User(SQLModel, table=True):
    __table_args__ = IDS_NEVER_REUSED
    id: int = id_field()
    name: str = Field(unique=True)
    role: Role = choice_field(
        Role, default=Role.VIEWER, sa_column_kwargs={"server_default": Role.VIEWER.value}
    )
    password_hash: str | None = Field(default=None, repr=False)
    enabled: bool = added_field(True)


class CredentialKind(StrEnum):
    LINK = "link"
    SESSION = "session"
    READ_KEY = "read"
    WRITE_KEY = "write"


class Credential(SQLModel, table=True):
    digest: str = Field(primary_key=True)
    kind: CredentialKind = choice_field(CredentialKind)
    user_id: int = Field(foreign_key="user.id")
    name: str | None = Field(default=None, unique=True)
    created_at: datetime = time_field(default_factory=now)
    expires_at: datetime | None = time_field(default=None)


class Setting(SQLModel, table=True):
    """A choice made in the running product. Values may hold secrets, so all are encrypted."""

    name: str = Field(primary_key=True)
    sealed: str


class AuditEntry(SQLModel, table=True):
    __table_args__ = IDS_NEVER_REUSED
    id: int = id_field()
    at: datetime = time_field(default_factory=now)
    actor: str
    door: str
    operation: str
    summary: str
    proposed_by: str | None = None
    reversal: dict[str, Any] | None = json_field(default=None)  # what an undo goes back to


class DatasetKind(StrEnum):
    MATERIALIZED = "materialized"
    REGISTERED = "registered"
    EXTERNAL = "external"


class Dataset(SQLModel, table=True):
    __table_args__ = (
        partial_index("uq_dataset_name", "name", where="deleted_at IS NULL", unique=True),
        IDS_NEVER_REUSED,
    )
    id: int = id_field()
    name: str
    tier: str
    version: int = 0
    schema_version: int = 0  # the version that last changed the columns or the partitioning
    rows: int = 0
    columns: list[dict[str, str]] = json_field()
    partition_by: list[str] = json_field()
    updated_at: datetime = time_field(default_factory=now)
    updated_by: str
    update_by: dict[str, str] | None = json_field(default=None)
    update_due_at: datetime | None = time_field(default=None, index=True)
    overdue_since: datetime | None = time_field(default=None)
    deleted_at: datetime | None = time_field(default=None)
    kind: str = added_field(DatasetKind.MATERIALIZED)
    location: dict[str, Any] | None = json_field(default=None)  # where it is not materialized
    description: str = added_field("")
    column_descriptions: dict[str, str] | None = json_field(default=None)
    restricted: bool = added_field(False)
    loading: dict[str, Any] | None = json_field(default=None)  # how later files are read
    oldest_version: int = added_field(1)  # retention has removed the ones before it
    published_as_delta: bool = added_field(False)
    # The ids of the restricted datasets it was built from. None where it is restricted by itself.
    restricted_by: list[int] | None = json_field(default=None)


class DatasetReader(SQLModel, table=True):
    """A person whom an admin has named as a reader of a restricted dataset."""

    user_id: int = Field(foreign_key="user.id", primary_key=True)
    dataset_id: int = Field(foreign_key="dataset.id", primary_key=True)


class DatasetVersion(SQLModel, table=True):
    dataset_id: int = Field(foreign_key="dataset.id", primary_key=True)
    number: int = Field(primary_key=True)
    action: str
    rows: int
    layout: dict[str, Any] | None = json_field(default=None)  # only where it changed
    written_at: datetime = time_field(default_factory=now)
    written_by: str
    run_id: int | None = None


class DatasetFile(SQLModel, table=True):
    """A file belongs to the versions from `added_in` up to, and without, `removed_in`."""

    __table_args__ = (
        Index(None, "dataset_id", "added_in"),
        Index(None, "dataset_id", "removed_in", "partition"),
        IDS_NEVER_REUSED,
    )
    id: int = id_field()
    dataset_id: int = Field(foreign_key="dataset.id")
    name: str = Field(index=True)
    added_in: int
    removed_in: int | None = None
    partition: str
    description: str  # the whole DataFile, as JSON


class FilePart(SQLModel, table=True):
    """A stored file that a masked one is made of, and that must be kept as long as it is."""

    file_id: int = Field(foreign_key="datasetfile.id", ondelete="CASCADE", primary_key=True)
    name: str = Field(primary_key=True, index=True)


class Pipeline(SQLModel, table=True):
    __table_args__ = (
        partial_index("uq_pipeline_name", "name", where="deleted_at IS NULL", unique=True),
        IDS_NEVER_REUSED,
    )
    id: int = id_field()
    name: str
    revision: int = 0
    last_change: str = ""
    working_version: int = 0
    deployed_version: int | None = None
    enabled: bool = True
    produces: str | None = Field(default=None, unique=True)  # a dataset has one producer
    next_run_at: datetime | None = time_field(default=None, index=True)
    may_reshape: bool = added_field(False)  # its next overwrite may change the columns
    deleted_at: datetime | None = time_field(default=None)


class PipelineVersion(SQLModel, table=True):
    pipeline_id: int = Field(foreign_key="pipeline.id", primary_key=True)
    number: int = Field(primary_key=True)
    definition: str
    destination: str | None = Field(default=None, index=True)
    saved_at: datetime = time_field(default_factory=now)
    saved_by: str
    deployed_at: datetime | None = time_field(default=None)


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


class App(SQLModel, table=True):
    __table_args__ = (
        partial_index("uq_app_name", "name", where="deleted_at IS NULL", unique=True),
        IDS_NEVER_REUSED,
    )
    id: int = id_field()
    name: str
    revision: int = 0
    last_change: str = ""
    definition: str
    outputs: list[str] = json_field()  # dataset names
    ever_read: list[str] = json_field()  # so that a restriction reaches what it built earlier
    next_run_at: datetime | None = time_field(default=None, index=True)
    deleted_at: datetime | None = time_field(default=None)


class AppInput(SQLModel, table=True):
    app_id: int = Field(foreign_key="app.id", primary_key=True)
    dataset: str = Field(primary_key=True, index=True)
    triggers: bool


class AppOutput(SQLModel, table=True):
    """A name that an app publishes under. Until it has, another dataset may hold the name."""

    dataset: str = Field(primary_key=True)
    app_id: int = Field(foreign_key="app.id", index=True)
    dataset_id: int | None = Field(default=None, foreign_key="dataset.id")


class RunState(StrEnum):
    QUEUED = "Queued"
    DISPATCHED = "Dispatched"
    RUNNING = "Running"
    COMPLETED = "Completed"
    FAILED = "Failed"
    CANCELLED = "Cancelled"
    # An app's run goes through these instead, unless it fails or is cancelled.
    PENDING = "Pending"
    PROCESSING = "Processing"
    RETRYING = "Retrying"
    AWAITING_PUBLICATION = "AwaitingPublication"
    PAUSED = "Paused"
    SUCCEEDED = "Succeeded"

    @property
    def ended(self) -> bool:
        return self in (RunState.COMPLETED, RunState.SUCCEEDED, RunState.FAILED, RunState.CANCELLED)


class Trigger(StrEnum):
    MANUAL = "Manual"
    EVENT = "Event"
    SYSTEM = "System"
    SCHEDULE = "Schedule"


class Backfill(SQLModel, table=True):
    __table_args__ = IDS_NEVER_REUSED
    id: int = id_field()
    pipeline_id: int = Field(foreign_key="pipeline.id")
    run_ids: list[int] = json_field()
    started_at: datetime = time_field(default_factory=now)


class Run(SQLModel, table=True):
    __table_args__ = (
        partial_index(
            "uq_run_active", "pipeline_id", where="state IN ('Dispatched', 'Running')", unique=True
        ),
        Index(None, "pipeline_id", "state", "run_values"),
        Index(None, "state", "pipeline_id", "id"),
        Index(None, "state", "id"),
        IDS_NEVER_REUSED,
    )
    id: int = id_field()
    pipeline_id: int | None = Field(default=None, foreign_key="pipeline.id", index=True)
    app_id: int | None = Field(default=None, foreign_key="app.id", index=True)
    state: RunState = choice_field(RunState, default=RunState.QUEUED)
    trigger: Trigger = choice_field(Trigger)
    run_values: str  # canonical JSON, so that equal values are equal text
    rebuild: bool = False
    cascade: bool = False
    backfill_only: bool = False  # nothing else has asked for it, so it ends with its backfill
    first_run: dict[str, Any] | None = json_field(default=None)
    outputs: dict[str, Any] | None = json_field(default=None)  # an app's, until it is published
    attempt: int = 0
    lease_id: int | None = None  # of the server that has it under way
    pipeline_version: int | None = None
    source_versions: dict[str, int] | None = json_field(default=None)
    rows_written: int | None = None
    error: dict[str, Any] | None = json_field(default=None)
    queued_at: datetime = time_field(default_factory=now)
    started_at: datetime | None = time_field(default=None)
    finished_at: datetime | None = time_field(default=None)


class RunWait(SQLModel, table=True):
    """A first run that needs the result of another, deployed with it, before it can start."""

    run_id: int = Field(foreign_key="run.id", primary_key=True)
    awaited_id: int = Field(foreign_key="run.id", primary_key=True)


class Alert(SQLModel, table=True):
    __table_args__ = (
        partial_index(
            "uq_alert_open", "kind", "subject", "part", where="closed_at IS NULL", unique=True
        ),
        IDS_NEVER_REUSED,
    )
    id: int = id_field()
    kind: str
    subject: str
    part: str  # a failed run's values, so that one day's success does not hide another's failure
    headline: str
    detail: str
    raised_at: datetime = time_field(default_factory=now)
    closed_at: datetime | None = time_field(default=None)
    send_at: datetime | None = time_field(default=None, index=True)
    send_attempts: int = 0
    send_error: str | None = None


class Conversation(SQLModel, table=True):
    id: str = Field(primary_key=True)
    owner_id: int = Field(foreign_key="user.id", index=True)
    title: str = ""
    tour_pipeline: str | None = None  # set where the conversation replays the tour
    updated_at: datetime = time_field(default_factory=now)
    # The rest is kept up only where servers share the catalog.
    turn_lease: int | None = None  # of the server that is taking a turn
    stop_asked: bool = added_field(False)
    turns: int = added_field(0)  # that have ended
    turn_ended_at: int = added_field(0)  # how many entries there were when the last one did


class ConversationEntry(SQLModel, table=True):
    conversation_id: str = Field(foreign_key="conversation.id", primary_key=True)
    position: int = Field(primary_key=True)
    body: str
    at: datetime = time_field(default_factory=now)


class ProposalState(StrEnum):
    PENDING = "pending"
    APPLIED = "applied"
    DECLINED = "declined"
    STALE = "stale"
    FAILED = "failed"
    EXPIRED = "expired"
    SUPERSEDED = "superseded"


CARD_LIFETIME = timedelta(hours=24)


class Card(SQLModel):
    """A proposal as a plain value, which is how an open conversation holds it."""

    id: str = Field(primary_key=True)
    conversation_id: str = Field(foreign_key="conversation.id", index=True)
    from_model: bool
    operation: str
    arguments: dict[str, Any] = json_field()
    preview: dict[str, Any] = json_field()
    plan: str
    kept_files: list[str] = json_field()
    kept_versions: list[list[int]] | None = json_field(default=None)  # dataset ids and numbers
    audit_id: int | None = None
    state: ProposalState = choice_field(ProposalState, default=ProposalState.PENDING, index=True)
    result: dict[str, Any] | None = json_field(default=None)
    error: dict[str, Any] | None = json_field(default=None)
    reason: str | None = None
    proposed_at: datetime = time_field(default_factory=now)
    expires_at: datetime = time_field()
    decided_at: datetime | None = time_field(default=None)


class Proposal(Card, table=True):
    pass
