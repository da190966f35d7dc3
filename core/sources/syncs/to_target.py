"""Delivery into a database, which keeps a copy of the progress in its own transaction."""

from collections.abc import Sequence
from pathlib import Path

from core.datasets.table import Table
from core.sources.connectors.capture import DELETED, Changes
from core.sources.connectors.target import Delivery, Target, rows_lost
from core.sources.syncs.assignment import Assignment
from core.sources.syncs.definition import SyncedTable, WriteMode
from core.sources.syncs.destination import Changed, Destination, Landed
from core.sources.syncs.layouts import SourceSchemaChanged, require_keys
from core.sources.syncs.progress import Progress
from core.sql.sandbox import Connection


class ToTarget(Destination):
    def __init__(self, work: Assignment, target: Target) -> None:
        super().__init__(work)
        self._target = target

    def progress(self) -> Progress:
        in_target, definition = self._target.progress(), self.work.definition
        progress = self.work.progress.or_later(in_target).under(definition)
        if progress.missing_from(in_target):
            raise rows_lost(f"`{definition.target}` is another database, or was restored")
        return progress

    def new_rows(
        self, connection: Connection, table: SyncedTable, rows: str, layout: Table
    ) -> tuple[str, Table]:
        if self.is_read_again(table) and not self.work.definition.upserts(table):
            raise SourceSchemaChanged(
                f"`{table.name}` was altered, and must be read again. Appending it to the target "
                "would repeat its rows.",
                hint="Empty the target's table, stop the sync without keeping its state, and "
                "start it.",
            )
        return rows, layout

    def store_snapshot(
        self, connection: Connection, folder: Path, landed: Landed, progress: Progress, said: str
    ) -> None:
        definition, rows = self.work.definition, self.store.scan(landed.rows)
        changes = Changes(
            f"SELECT *, false AS {DELETED} FROM ({rows})",
            landed.rows.rows,
            truncated=definition.write_mode == WriteMode.OVERWRITE
            or (definition.mirrors and self.is_read_again(landed.table)),
        )
        try:
            if definition.upserts(landed.table) and not definition.captures_changes:
                require_keys(connection, landed.table, rows, landed.layout.key)
            changed = [Changed(landed.table, landed.layout, changes)]
            self._deliver(connection, folder, changed, progress, said)
        finally:
            self.store.discard(landed.rows.file_names)

    def store_changes(
        self, connection: Connection, folder: Path, changed: Sequence[Changed], progress: Progress
    ) -> None:
        self._deliver(connection, folder, changed, progress)

    def _deliver(
        self,
        connection: Connection,
        folder: Path,
        changed: Sequence[Changed],
        progress: Progress,
        said: str | None = None,
    ) -> None:
        deliveries = list(map(self._delivery, changed))
        self._target.write(connection, folder, deliveries, progress.model_dump(mode="json"))
        with self.work.advancing(progress, said):
            pass

    def _delivery(self, changed: Changed) -> Delivery:
        definition = self.work.definition
        key = changed.layout.key if definition.upserts(changed.table) else []
        earlier = self.work.progress.tables.get(changed.table.name)
        there = {"name": definition.destination_of(changed.table), "key": key}
        return Delivery(
            changed.layout.model_copy(update=there),
            changed.changes,
            overwrites=definition.write_mode == WriteMode.OVERWRITE,
            supersedes=definition.mirrors and not earlier,
            continues=bool(earlier and earlier.goes_on),
        )
