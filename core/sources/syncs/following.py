"""Change capture: a snapshot of each table that lacks a position, and then its changes."""

import time
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import NoReturn

from core.catalog.tables import now
from core.datasets.table import Table
from core.errors import counted, listed
from core.operations.basis import Stale
from core.sources.connectors.capture import DELETED, Batch, Changes, Position, Stream, own_part
from core.sources.connectors.connector import AnyConnector, SourceTable
from core.sources.syncs.assignment import Assignment
from core.sources.syncs.definition import ReadMode, SyncedTable, WriteMode
from core.sources.syncs.destination import Changed, Destination
from core.sources.syncs.gauges import MEASURE_SECONDS, record_measures
from core.sources.syncs.layouts import added_columns, check_table
from core.sources.syncs.log import note
from core.sources.syncs.progress import Progress, TableProgress, way_of
from core.sources.syncs.snapshots import copy_table

_WAIT_SECONDS = 0.2  # then it looks whether it has been told to stop
# Each commit is a version that stays for days, so only a burst gets one for every change.
_BURST_COMMITS = 300
_STEADY_SECONDS = 1.0


class Follower:
    def __init__(self, work: Assignment, connector: AnyConnector, destination: Destination) -> None:
        self._work, self._connector, self._destination = work, connector, destination
        self._capture, self._tables = connector.capture(work.sync.label), work.definition.tables
        self._names = [table.name for table in self._tables]
        self._inserts_only = work.definition.write_mode == WriteMode.APPEND
        self._due_at = 0.0  # of the next commit, were there no bursts
        self._unreported, self._lag = 0, 0.0
        self._unstored: Batch | None = None  # the latest, if it had no changes

    def follow(self) -> NoReturn:
        reshaped: Collection[str] = ()
        while True:
            self._catch_up(reshaped)
            known = self._work.progress.tables.values()
            tables = [(each.layout, each.position or {}) for each in known]
            with self._capture.follow(tables, inserts_only=self._inserts_only) as stream:
                self._work.report_running()
                self._work.report_recovered()
                try:
                    reshaped = self._apply(stream)
                finally:  # a database that shuts down has dropped its log up to there
                    self._store_position()

    def _catch_up(self, reshaped: Collection[str]) -> None:
        work, known = self._work, self._work.progress.tables
        layouts = self._connector.discover(self._names)
        behind = {*reshaped, *self._with_added_columns(layouts)}
        wants_all = work.definition.read_mode == ReadMode.SNAPSHOT_AND_CDC
        unread = {name for name, each in known.items() if wants_all and each.only_changes}
        for table, layout in zip(self._tables, layouts, strict=True):
            check_table(work.definition, table, layout)
        self._capture.check(layouts, inserts_only=self._inserts_only)
        with work.write() as (transaction, sync):
            sync.kept_in_source = work.definition.connection
            for name in behind:
                note(transaction, sync, f"`{name}` was altered, so it is read again.")
        self._leave_if_edited()
        self._capture.prepare(layouts, inserts_only=self._inserts_only, fresh=not known)
        wanted = [
            (table, layout)
            for table, layout in zip(self._tables, layouts, strict=True)
            if table.name in behind | unread or table.name not in known
        ]
        if not wanted:
            return
        with self._capture.snapshot() as snapshot:
            for table, layout in wanted:
                if work.definition.read_mode == ReadMode.CDC_ONLY and table.name not in known:
                    self._begin_at(snapshot.position, table, layout)
                    continue
                work.report_running()
                read = partial(snapshot.read, table.name)
                copy_table(work, self._destination, table, read, position=snapshot.position)

    def _begin_at(self, position: Position, table: SyncedTable, layout: SourceTable) -> None:
        """Makes the table's destination, with no rows."""
        work = self._work
        no_rows = work.workspace.store.scan(Table(layout.stored_columns))
        nothing = Changed(
            table, layout, Changes(f"SELECT *, false AS {DELETED} FROM ({no_rows})", 0)
        )
        way = way_of(work.definition, table)
        begun = TableProgress(way=way, layout=layout, position=position, only_changes=True)
        with (
            work.workspace.store.draft_folder() as folder,
            work.workspace.heavy.connection() as connection,
        ):
            progress = work.progress.moved({table.name: begun})
            self._destination.store_changes(connection, folder, [nothing], progress)

    def _leave_if_edited(self) -> None:
        """The worker then connects again, and goes on from the position."""
        if self._work.notice_edits():
            raise Stale

    def _with_added_columns(self, layouts: list[SourceTable]) -> list[str]:
        known = self._work.progress.tables
        return [
            each.name
            for each in layouts
            if each.name in known and added_columns(known[each.name].layout, each)
        ]

    def _apply(self, stream: Stream) -> Collection[str]:
        """Gives the tables that must be read again."""
        work, look_at = self._work, time.monotonic() + MEASURE_SECONDS
        while True:
            work.rest(self._due_at - _BURST_COMMITS * _STEADY_SECONDS - time.monotonic())
            with work.workspace.store.draft_folder() as folder:
                batch = stream.next_batch(folder, _WAIT_SECONDS)
                if batch and batch.changes:
                    # If the write's answer is lost, an earlier position must not count as later.
                    self._unstored = None
                    self._store(batch, folder)
                    stream.acknowledge(batch.position)
            if batch:
                self._unstored = None if batch.changes else batch
            else:
                self._lag = 0.0
            if batch and batch.reshaped:
                return batch.reshaped
            if time.monotonic() >= look_at or self._work.sync.lag_seconds is None:
                self._leave_if_edited()
                self._report(stream)
                # A change of columns shows in the log only with the table's next change.
                if added := self._with_added_columns(self._connector.declared(self._names)):
                    return added
                look_at = time.monotonic() + MEASURE_SECONDS

    def _store(self, batch: Batch, folder: Path) -> None:
        known = self._work.progress.tables
        changed = [
            Changed(table, known[table.name].layout, batch.changes[table.name])
            for table in self._tables
            if table.name in batch.changes
        ]
        with self._work.workspace.heavy.connection() as connection:
            self._destination.store_changes(connection, folder, changed, self._after(batch))
        self._due_at = max(self._due_at, time.monotonic()) + _STEADY_SECONDS
        self._unreported += sum(each.changes.count for each in changed)
        self._lag = max(0, (now() - (batch.committed_at or now())).total_seconds())

    def _after(self, batch: Batch) -> Progress:
        progress, counts = self._work.progress, {n: c.count for n, c in batch.changes.items()}
        return progress.moved(
            {
                name: each.model_copy(
                    update={
                        "position": own_part(batch.position, name),
                        "rows": each.rows + counts.get(name, 0),
                    }
                )
                for name, each in progress.tables.items()
            }
        )

    def _report(self, stream: Stream) -> None:
        """A position is stored even without changes, so that the log behind it can be dropped."""
        said, unstored = None, self._unstored
        if self._unreported:
            names = listed(table.name for table in self._tables[:3])
            of = f" of {names}" if len(self._tables) <= 3 else ""
            said, self._unreported = f"Applied {counted(self._unreported, 'change')}{of}.", 0
        self._store_position(said)
        if unstored:
            stream.acknowledge(unstored.position)
        record_measures(self._work, self._capture, self._lag)

    def _store_position(self, said: str | None = None) -> None:
        unstored, self._unstored = self._unstored, None
        if said or unstored:
            progress = self._after(unstored) if unstored else self._work.progress
            with self._work.advancing(progress, said):
                pass
