"""Delivery into datasets: their versions and the sync's progress share one transaction."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from core.catalog.tables import Dataset
from core.datasets.keyed import files_with_keys, replace_keys
from core.datasets.loading.turns import turn_at
from core.datasets.lookup import find_dataset
from core.datasets.table import DataFile, Table, Write, canonical
from core.datasets.versions import Action, new_dataset, publish
from core.errors import Refusal
from core.pipelines.triggers import start_triggered_runs
from core.sources.connectors.capture import DELETED, KEPT, WAS, ValueNeverSent
from core.sources.syncs.definition import SYNC_DAY, SyncedTable
from core.sources.syncs.destination import Changed, Destination, Landed
from core.sources.syncs.layouts import require_keys
from core.sources.syncs.progress import Progress
from core.sources.syncs.widening import fitted, recast, widened
from core.sql.columns import find_column
from core.sql.quoting import identifier, identifiers, string
from core.sql.sandbox import Connection

_INCOMING = '"incoming rows"'


@dataclass(frozen=True)
class _Step:
    dataset: str
    write: Write
    action: Action
    in_place_of: dict[str, str] = field(default_factory=dict)


class ToDatasets(Destination):
    def progress(self) -> Progress:
        def untouched(table: SyncedTable) -> bool:
            dataset = self._dataset(table)
            return dataset is not None and dataset.updated_by == self.work.author

        definition = self.work.definition
        intact = {table.name for table in definition.tables if untouched(table)}
        return self.work.progress.only(intact).under(definition)

    def new_rows(
        self, connection: Connection, table: SyncedTable, rows: str, layout: Table
    ) -> tuple[str, Table]:
        keeps_rows = self.is_read_again(table) and not self.work.definition.mirrors
        stored = self._stored(table) if keeps_rows else self._added_to(table, layout)
        if not stored:
            return rows, layout
        wide = replace(layout, columns=widened(connection, stored, layout))
        earlier = recast(connection, self.store.scan(stored), stored, wide.columns)
        rows = recast(connection, rows, layout, wide.columns)
        if keeps_rows:
            return self._beside_earlier(table, rows, earlier, stored), wide
        if not table.cursor:
            return rows, wide
        # Rows at the cursor are read again, in case more came with the same value.
        connection.execute(f"CREATE OR REPLACE TEMP TABLE {_INCOMING} AS {rows}")
        cursor = identifier(find_column(wide.columns, table.cursor, "for a cursor").name)
        if wide.partition_by:
            day = f"(SELECT any_value({SYNC_DAY}) FROM {_INCOMING}) AS {SYNC_DAY}"
            earlier = f"SELECT * REPLACE ({day}) FROM ({earlier})"
        recent = f"{cursor} IS NULL OR {cursor} >= (SELECT min({cursor}) FROM {_INCOMING})"
        return f"FROM {_INCOMING} EXCEPT ALL FROM ({earlier}) WHERE {recent}", wide

    def _beside_earlier(self, table: SyncedTable, rows: str, earlier: str, stored: Table) -> str:
        """The snapshot's rows, and the stored ones that the source has pruned or never had."""
        if self.work.definition.upserts(table):
            key = identifiers(self.work.progress.tables[table.name].layout.key)
            others = f"FROM ({earlier}) ANTI JOIN ({rows}) USING ({key})"
        else:
            names = identifiers(column.name for column in stored.columns)
            others = f"SELECT {names} FROM ({earlier}) EXCEPT ALL SELECT {names} FROM ({rows})"
        return f"FROM ({rows}) UNION ALL BY NAME FROM ({others})"

    def store_snapshot(
        self, connection: Connection, folder: Path, landed: Landed, progress: Progress, said: str
    ) -> None:
        with self._writing([landed.table], landed.rows.file_names) as made:
            self._commit([self._snapshot_step(connection, landed, made)], progress, said)

    def store_changes(
        self, connection: Connection, folder: Path, changed: Sequence[Changed], progress: Progress
    ) -> None:
        with self._writing(each.table for each in changed) as made:
            self._commit([self._change_step(connection, each, made) for each in changed], progress)

    def _snapshot_step(self, connection: Connection, landed: Landed, made: list[str]) -> _Step:
        table, rows, name = landed.table, landed.rows, landed.table.dataset_name
        stored = self._added_to(table, rows)
        keys = [*landed.layout.key, *rows.partition_by]
        if table.cursor and self.work.definition.upserts(table):
            require_keys(connection, table, self.store.scan(rows), keys)
        if not stored:
            return _Step(name, Write(rows, self._files(table)), Action.OVERWRITE)
        if not table.cursor:
            today = canonical({SYNC_DAY: landed.day})
            going = tuple(file for file in stored.files if file.partition == today)
            return _Step(name, Write(rows, going), Action.OVERWRITE)
        if not self.work.definition.upserts(table):
            return _Step(name, Write(rows), Action.APPEND)
        current = rows.holding(stored.files)
        return self._upsert(connection, name, current, keys, self.store.scan(rows), rows, made)

    def _change_step(self, connection: Connection, changed: Changed, made: list[str]) -> _Step:
        table, changes, keys = changed.table, changed.changes, changed.layout.key
        stored, layout = self._stored(table) or Table(()), Table(changed.layout.stored_columns)
        files, current = stored.files, fitted(connection, table, stored, layout)
        connection.execute(f"CREATE OR REPLACE TEMP TABLE {_INCOMING} AS {changes.select}")
        rows = f"FROM {_INCOMING} WHERE NOT {DELETED}"
        if changes.keeps_values:
            rows = self._with_kept_values(connection, table, current, keys)
        new = self.store.write(
            connection, recast(connection, rows, layout, current.columns), current
        )
        made += new.file_names
        if changes.truncated:
            return _Step(table.dataset_name, Write(new, files), Action.OVERWRITE)
        if not self.work.definition.upserts(table):
            return _Step(table.dataset_name, Write(new), Action.APPEND)
        key = tuple(find_column(current.columns, name, "to upsert by") for name in keys)
        touched, keys = recast(connection, f"FROM {_INCOMING}", layout, key), [c.name for c in key]
        return self._upsert(connection, table.dataset_name, current, keys, touched, new, made)

    def _upsert(
        self,
        connection: Connection,
        name: str,
        current: Table,
        keys: Sequence[str],
        touched: str,
        new: Table,
        made: list[str],
    ) -> _Step:
        keyed = replace_keys(connection, self.store, current, keys, touched, new)
        made += keyed.new_files
        return _Step(name, keyed.write, Action.UPSERT, keyed.in_place_of)

    def _with_kept_values(
        self, connection: Connection, table: SyncedTable, current: Table, keys: Sequence[str]
    ) -> str:
        wanted = f"SELECT unnest({WAS}) FROM {_INCOMING} WHERE len({KEPT}) > 0 AND NOT {DELETED}"
        stored = self.store.scan(files_with_keys(connection, current, keys, wanted))
        if connection.execute(
            f"FROM ({wanted}) ANTI JOIN ({stored}) USING ({identifiers(keys)}) LIMIT 1"
        ).fetchall():
            raise ValueNeverSent.to(table.name, f"`{table.dataset_name}`")
        cells = ", ".join(
            f"if(list_contains(a.{KEPT}, {string(column.name)}), b.{name}, a.{name}) AS {name}"
            for column in current.columns
            if (name := identifier(column.name))
        )
        same = " AND ".join(f"a.{WAS}.{key} = b.{key}" for key in map(identifier, keys))
        return f"""SELECT {cells} FROM {_INCOMING} a LEFT JOIN ({stored}) b ON {same}
                   WHERE NOT a.{DELETED}"""

    @contextmanager
    def _writing(
        self, tables: Iterable[SyncedTable], landed: Iterable[str] = ()
    ) -> Iterator[list[str]]:
        """Gives a list for the files that are made, which go again if the write is refused."""
        made = list(landed)
        with ExitStack() as turns:
            for name in sorted(table.dataset_name for table in tables):
                turns.enter_context(turn_at(self.work.workspace, name))
            try:
                yield made
            except Refusal:
                self.store.discard(made)
                raise

    def _commit(self, steps: Sequence[_Step], progress: Progress, said: str | None = None) -> None:
        with self.work.advancing(progress, said) as transaction:
            for step in steps:
                dataset = find_dataset(transaction, step.dataset)
                dataset = dataset or new_dataset(transaction, step.dataset, "Bronze")
                if _changes(dataset, step.write) or dataset.updated_by != self.work.author:
                    publish(transaction, dataset, step.write, step.action, None, step.in_place_of)
                    start_triggered_runs(transaction, dataset, step.write.partitions)

    def _dataset(self, table: SyncedTable) -> Dataset | None:
        with self.work.workspace.catalog.read() as session:
            return find_dataset(session, table.dataset_name)

    def _stored(self, table: SyncedTable) -> Table | None:
        dataset = self._dataset(table)
        return self.work.workspace.snapshots.table(dataset) if dataset else None

    def _files(self, table: SyncedTable) -> tuple[DataFile, ...]:
        return stored.files if (stored := self._stored(table)) else ()

    def _added_to(self, table: SyncedTable, layout: Table) -> Table | None:
        """The rows that stay beside a snapshot's. None where it takes the place of them all."""
        stored = self._stored(table) if table.cursor or layout.partition_by else None
        return stored if stored and stored.partition_by == layout.partition_by else None


def _changes(dataset: Dataset, write: Write) -> bool:
    return bool(write.partitions) or dataset.columns != list(map(vars, write.added.columns))
