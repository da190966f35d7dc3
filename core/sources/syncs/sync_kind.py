"""Storing a sync's file. Its tables are discovered, even through a connection of the same batch."""

from sqlmodel import Session

from core.datasets.lookup import find_dataset
from core.names import suggest_name
from core.operations.definition import Operation
from core.resources.documents import Json
from core.resources.formats import Key
from core.resources.kind import Batch, Kind
from core.sources.connections.connection_kind import connection_after
from core.sources.connections.lookup import open_connector
from core.sources.connectors.connector import SourceTable
from core.sources.connectors.installed import installed_connectors
from core.sources.syncs.changes import (
    SaveSync,
    create_sync,
    planned,
    require_approved_target,
    update_sync,
)
from core.sources.syncs.definition import SyncDefinition
from core.sources.syncs.layouts import check_table
from core.sources.syncs.lookup import ALL_SYNCS, definition_of, find_sync
from core.sources.syncs.operations import list_syncs
from core.sources.syncs.sync_format import SyncFormat
from core.sources.syncs.tables import SyncState

_WHEN = {
    SyncState.RUNNING: "It runs on as it was. The change takes effect at its next start.",
    SyncState.PAUSED: "It can no longer be resumed. Stop it and start it.",
}


class Syncs(SyncFormat, Kind[SyncDefinition]):
    listed_by = list_syncs

    def stored(self, session: Session) -> list[SyncDefinition]:
        return [definition_of(sync) for sync in session.exec(ALL_SYNCS)]

    def settled(
        self, wanted: SyncDefinition, current: SyncDefinition | None, batch: Batch
    ) -> SyncDefinition:
        source = batch.definitions.get(Key("connection", wanted.connection or ""))
        connector = installed_connectors().get(source.connector) if source else None
        return wanted.settled(can_capture=bool(connector and connector.captures_changes))

    def plain(self, definition: SyncDefinition) -> Json:
        plain = super().plain(definition)
        for table in plain["tables"]:
            if table.get("dataset") == suggest_name(table["name"]):
                del table["dataset"]
            if table.get("target_table") == table["name"]:
                del table["target_table"]
        return plain

    def needs(self, wanted: SyncDefinition, current: SyncDefinition | None) -> list[Operation]:
        return [update_sync if current else create_sync]

    def plan(
        self, wanted: SyncDefinition, current: SyncDefinition | None, batch: Batch
    ) -> list[SaveSync]:
        workspace = batch.context.workspace
        require_approved_target(batch.context.caller, wanted, current)
        with workspace.catalog.read() as session:
            awaited = [name for name in wanted.datasets_read if not find_dataset(session, name)]
        present = [table for table in wanted.tables if table.name.lower() not in awaited]
        for table in (table for table in wanted.tables if table not in present):
            check_table(wanted, table, SourceTable(name=table.name, columns=[], key=table.keys))
        source, target = (
            open_connector(workspace, connection_after(batch, name)) if name else None
            for name in (wanted.connection, wanted.target)
        )
        effect = planned(workspace, wanted.model_copy(update={"tables": present}), source, target)
        return [effect.model_copy(update={"definition": wanted})]

    def remark(
        self, wanted: SyncDefinition, current: SyncDefinition | None, batch: Batch
    ) -> str | None:
        if current is None:
            return f"Nothing is copied until `sluicegate start {wanted.name}`."
        with batch.context.workspace.catalog.read() as session:
            sync = find_sync(session, wanted.name)
        return _WHEN.get(sync.state) if sync and wanted != current else None


KIND = Syncs()
