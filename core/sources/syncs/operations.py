"""What syncs are doing: their states, metrics and logs."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlmodel import col, select

from core.catalog.tables import now
from core.errors import Problem
from core.events import Event, Topic
from core.names import Named, Nothing
from core.operations.definition import Context, read
from core.sources.syncs.definition import ReadMode, SyncDefinition, SyncedTable
from core.sources.syncs.lifecycle import Verb, verbs_for
from core.sources.syncs.log import ENTRIES_KEPT
from core.sources.syncs.lookup import (
    ALL_SYNCS,
    definition_of,
    progress_of,
    require_sync,
    running_definition,
)
from core.sources.syncs.progress import TableProgress
from core.sources.syncs.tables import Sync, SyncLogEntry, SyncState

Phase = Literal["waiting", "snapshot", "changes", "copied"]


class SyncSummary(BaseModel):
    name: str
    connection: str | None
    target: str | None
    read_mode: ReadMode | None
    desired_state: SyncState
    observed_state: SyncState
    commands: list[Verb] = Field(description="Those that its state allows.")
    error: Problem | None
    next_run_at: datetime | None
    reads: list[str]
    writes: list[str]


class Metrics(BaseModel):
    rows: int = Field(description="Rows and changes delivered since the position was cleared.")
    errors: int = Field(description="Failures and outages since the sync was created.")
    lag_seconds: float | None = Field(description="How far the copy is behind its source.")
    retained_bytes: int | None = Field(description="The log that the source keeps for it.")
    last_synced_at: datetime | None


class TableStatus(BaseModel):
    name: str
    destination: str
    rows: int
    phase: Phase


class SyncDetails(SyncSummary):
    revision: int
    definition: SyncDefinition
    changed_since_start: bool
    metrics: Metrics
    tables: list[TableStatus]


class SyncList(BaseModel):
    syncs: list[SyncSummary]


def summary_of(sync: Sync) -> SyncSummary:
    definition = definition_of(sync)
    scheduled = sync.state == SyncState.RUNNING and running_definition(sync).schedule
    return SyncSummary(
        **vars(definition),
        desired_state=sync.desired_state,
        observed_state=sync.observed_state,
        commands=verbs_for(sync),
        error=Problem(**sync.error) if sync.error else None,
        next_run_at=sync.next_run_at if scheduled else None,
        reads=definition.datasets_read,
        writes=definition.datasets_written,
    )


@read(chat=True, agents=True)
def list_syncs(context: Context, arguments: Nothing) -> SyncList:
    """List the syncs."""
    with context.workspace.catalog.read() as session:
        return SyncList(syncs=list(map(summary_of, session.exec(ALL_SYNCS))))


class Awaited(Named):
    wait_seconds: float = Field(
        0, ge=0, le=3600, description="How long to wait for the observed state to follow."
    )


@read(chat=True, agents=True)
async def get_sync(context: Context, arguments: Awaited) -> SyncDetails:
    """A sync's state, error, metrics and definition."""

    def look_up() -> Sync:
        with context.workspace.catalog.read() as session:
            return require_sync(session, arguments.name)

    sync = await context.workspace.events.until(
        Event(Topic.SYNC_MOVED, arguments.name),
        look_up,
        lambda sync: sync.observed_state == sync.state,
        arguments.wait_seconds,
    )
    known = progress_of(sync).tables
    shown = definition_of(sync) if "start" in verbs_for(sync) else running_definition(sync)
    return SyncDetails(
        **vars(summary_of(sync)),
        revision=sync.revision,
        definition=definition_of(sync),
        changed_since_start=shown != definition_of(sync),
        metrics=Metrics(
            rows=sum(each.rows for each in known.values()),
            errors=sync.errors,
            lag_seconds=_lag(sync),
            retained_bytes=sync.retained_bytes,
            last_synced_at=sync.last_synced_at,
        ),
        tables=[_status(sync, shown, table, known.get(table.name)) for table in shown.tables],
    )


def _lag(sync: Sync) -> float | None:
    """Unless it is following changes right now, the copy may be as old as its last write."""
    is_live = sync.state == SyncState.RUNNING and not sync.error
    if is_live and sync.lag_seconds is not None:
        return round(sync.lag_seconds, 3)
    return round((now() - sync.last_synced_at).total_seconds(), 3) if sync.last_synced_at else None


def _status(
    sync: Sync, definition: SyncDefinition, table: SyncedTable, known: TableProgress | None
) -> TableStatus:
    running = sync.state == sync.observed_state == SyncState.RUNNING
    phase: Phase = "copied" if known else "waiting"
    if known and known.position:
        phase = "changes" if running else phase
    elif running and sync.next_run_at and sync.next_run_at <= now():
        phase = phase if known and known.round == sync.next_run_at else "snapshot"
    rows = known.rows if known else 0
    return TableStatus(
        name=table.name, destination=definition.destination_of(table), rows=rows, phase=phase
    )


class LogRequest(Named):
    after_id: int | None = Field(None, ge=0, lt=2**62, description="Without it, the newest.")
    limit: int = Field(50, ge=1, le=ENTRIES_KEPT)
    wait_seconds: float = Field(0, ge=0, le=3600, description="How long to wait for an entry.")


class LogEntry(BaseModel):
    id: int
    at: datetime
    level: str
    message: str


class SyncLog(BaseModel):
    sync: str
    entries: list[LogEntry]


@read(chat=True, agents=True)
async def get_sync_logs(context: Context, arguments: LogRequest) -> SyncLog:
    """What it has done. The oldest entry comes first."""

    def look_up() -> list[LogEntry]:
        number = col(SyncLogEntry.id)
        with context.workspace.catalog.read() as session:
            ours = SyncLogEntry.sync_id == require_sync(session, arguments.name).id
            wanted = select(SyncLogEntry).where(ours, number > (arguments.after_id or 0))
            wanted = wanted.order_by(number.desc() if arguments.after_id is None else number)
            found = [LogEntry(**vars(each)) for each in session.exec(wanted.limit(arguments.limit))]
        return sorted(found, key=lambda entry: entry.id)

    moved, seconds = Event(Topic.SYNC_MOVED, arguments.name), arguments.wait_seconds
    entries = await context.workspace.events.until(moved, look_up, bool, seconds)
    return SyncLog(sync=arguments.name, entries=entries)
