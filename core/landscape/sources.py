"""Where data comes from: webhooks, file processors, connections and syncs."""

from typing import Any

from sqlmodel import Session, col, func, select

from core.catalog.tables import now
from core.landscape.flows import feeder_flow, sync_flow
from core.landscape.graph import Graph, Kind, Tone
from core.sources.connections.tables import Connection
from core.sources.connectors.installed import installed_connectors
from core.sources.folders.tables import FileProcessor, FileState, ProcessedFile
from core.sources.syncs.lifecycle import verbs_for
from core.sources.syncs.lookup import ALL_SYNCS, definition_of, running_definition
from core.sources.syncs.tables import Sync, SyncState
from core.sources.webhooks.tables import Webhook

_SET_ASIDE = (
    select(ProcessedFile.processor_id, func.count())
    .where(ProcessedFile.state == FileState.SET_ASIDE)
    .group_by(col(ProcessedFile.processor_id))
)
_SYNC_STATES: dict[SyncState, tuple[str, Tone]] = {
    SyncState.NEW: ("Not started", ""),
    SyncState.RUNNING: ("Running", "busy"),
    SyncState.PAUSED: ("Paused", "warn"),
    SyncState.STOPPED: ("Stopped", ""),
    SyncState.COMPLETED: ("Completed", "good"),
    SyncState.FAILED: ("Failed", "bad"),
}
_ON_THE_WAY_TO = {
    SyncState.RUNNING: "Starting",
    SyncState.PAUSED: "Pausing",
    SyncState.STOPPED: "Stopping",
}
_NAMES: dict[str, Any] = {
    Kind.WEBHOOK: Webhook.name,
    Kind.FILE_PROCESSOR: FileProcessor.name,
    Kind.CONNECTION: Connection.name,
    Kind.SYNC: Sync.name,
}


def source_called(session: Session, node_id: str | None) -> str | None:
    """Its kind and name in words, if there is such a source."""
    kind, _, name = (node_id or "").partition(":")
    if kind in _NAMES and session.exec(select(_NAMES[kind]).where(_NAMES[kind] == name)).first():
        return f"{kind.replace('_', ' ')} {name}"
    return None


def add_connections(session: Session, graph: Graph, *, with_unused: bool) -> None:
    """Comes after what uses them. A viewer may not list connections, and sees only those."""
    for name, connector in session.exec(select(Connection.name, Connection.connector)):
        if with_unused or Kind.CONNECTION.id(name) in graph.nodes:
            kind = installed_connectors().get(connector)
            state: tuple[str, Tone] = (kind.title, "") if kind else ("Not installed", "bad")
            graph.add(Kind.CONNECTION.id(name), *state)


def add_syncs(session: Session, graph: Graph) -> None:
    for sync in session.exec(ALL_SYNCS):
        verbs = verbs_for(sync)
        definition = definition_of(sync) if "start" in verbs else running_definition(sync)
        flow = sync_flow(definition)
        state = _sync_state(sync, is_scheduled=definition.schedule is not None)
        graph.add(flow.id, *state, at=sync.last_synced_at, commands=tuple(verbs))
        graph.connect(flow)


def _sync_state(sync: Sync, *, is_scheduled: bool) -> tuple[str, Tone]:
    if sync.state == SyncState.RUNNING and sync.error:
        return "Retrying", "warn"
    if sync.state != sync.observed_state and sync.state in _ON_THE_WAY_TO:
        return _ON_THE_WAY_TO[sync.state], "busy"
    waits = is_scheduled and sync.next_run_at and sync.next_run_at > now()
    if sync.state == SyncState.RUNNING and waits:
        return "Scheduled", "good"
    return _SYNC_STATES[sync.state]


def add_webhooks(session: Session, graph: Graph) -> None:
    for webhook in session.exec(select(Webhook)):
        flow = feeder_flow(Kind.WEBHOOK, webhook.name, webhook.dataset)
        graph.add(flow.id, "Listening", "good")
        graph.connect(flow)


def add_file_processors(session: Session, graph: Graph) -> None:
    set_aside = dict(session.exec(_SET_ASIDE).all())
    for processor in session.exec(select(FileProcessor)):
        flow = feeder_flow(Kind.FILE_PROCESSOR, processor.name, processor.dataset)
        state = _processor_state(processor, set_aside.get(processor.id, 0))
        graph.add(flow.id, *state, enabled=processor.enabled)
        graph.connect(flow)


def _processor_state(processor: FileProcessor, set_aside: int) -> tuple[str, Tone]:
    if not processor.enabled:
        return "Paused", "warn"
    if processor.problem:
        return "Cannot read", "bad"
    return (f"{set_aside:,} set aside", "bad") if set_aside else ("Watching", "good")
