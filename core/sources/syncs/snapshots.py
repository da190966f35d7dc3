"""Copying tables as they are: whole, or from a cursor on."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from pathlib import Path

from core.catalog.tables import now
from core.datasets.lookup import find_dataset, layout_of
from core.datasets.table import Table
from core.errors import counted
from core.sources.connectors.capture import Position
from core.sources.connectors.connector import Extract, Since, SourceColumn, SourceTable
from core.sources.syncs.assignment import Assignment
from core.sources.syncs.definition import SYNC_DAY, SyncedTable
from core.sources.syncs.destination import Destination, Landed
from core.sources.syncs.layouts import added_columns, check_table
from core.sources.syncs.log import note
from core.sources.syncs.progress import TableProgress, way_of
from core.sources.syncs.source import Source
from core.sql.columns import Column, find_column, fold
from core.sql.quoting import identifier
from core.sql.sandbox import Connection


class _NoColumnsYet(Exception):
    """A service has had no record so far, and only records tell its columns."""


def copy_tables(work: Assignment, source: Source, destination: Destination) -> None:
    """One round. After a pause or a crash, it goes on with the tables that it had not reached."""
    schedule, due = work.definition.schedule, work.sync.next_run_at
    day = (schedule.local(now()) if schedule else now()).date().isoformat()
    for table in work.definition.tables:
        earlier = work.progress.tables.get(table.name)
        if earlier and earlier.round == due:
            continue
        partition = day if work.definition.partition_by_sync_time else None
        read = partial(_read, work, source, table)
        try:
            copy_table(work, destination, table, read, day=partition, due=due, origin=source.origin)
        except _NoColumnsYet:
            with work.write() as (transaction, sync):
                note(transaction, sync, f"`{table.name}` has no records, so nothing was written.")
            work.report_recovered()


def _read(work: Assignment, source: Source, table: SyncedTable, folder: Path) -> Extract:
    earlier, since = work.progress.tables.get(table.name), None
    if table.cursor and earlier and earlier.cursor and earlier.origin == source.origin:
        since = Since(
            _cursor_column(earlier.layout.stored_columns, table.cursor).name, earlier.cursor
        )
    extract = source.read(table, folder, since)
    if not source.declares_columns:
        if earlier or extract.table.columns:
            return _with_earlier_fields(extract, earlier.layout if earlier else extract.table)
        return _with_earlier_fields(extract, _as_last_copied(work, table))
    added = earlier and added_columns(earlier.layout, extract.table)
    if added and since and work.definition.upserts(table):
        # A new column's default has reached rows whose cursor did not move.
        (folder / "again").mkdir()
        return source.read(table, folder / "again", None)
    return extract


def _as_last_copied(work: Assignment, table: SyncedTable) -> SourceTable:
    """For an empty snapshot after the position was cleared, which still replaces the rows."""
    with work.workspace.catalog.read() as session:
        dataset = find_dataset(session, table.dataset_name)
    if work.definition.target or table.cursor or not dataset:
        raise _NoColumnsYet
    added = SYNC_DAY if work.definition.partition_by_sync_time else None
    own = (each for each in layout_of(dataset).columns if each.name != added)
    columns = [SourceColumn(**vars(each), source_type=each.type) for each in own]
    return SourceTable(name=table.name, columns=columns)


def _with_earlier_fields(extract: Extract, earlier: SourceTable) -> Extract:
    """A field that no record has just now is NULL, so that its column stays."""
    table = extract.table
    present = {fold(each.name) for each in table.columns}
    absent = [each for each in earlier.columns if fold(each.name) not in present]
    cells = [identifier(each.name) for each in table.columns]
    cells += [f"CAST(NULL AS {each.type}) AS {identifier(each.name)}" for each in absent]
    whole = {"columns": [*table.columns, *absent], "key": table.key or earlier.key}
    select = f"SELECT {', '.join(cells)} FROM ({extract.select})"
    return Extract(table.model_copy(update=whole), select)


def copy_table(
    work: Assignment,
    destination: Destination,
    table: SyncedTable,
    read: Callable[[Path], Extract],
    *,
    day: str | None = None,
    due: datetime | None = None,
    position: Position | None = None,
    origin: str = "",
) -> None:
    store, earlier = work.workspace.store, work.progress.tables.get(table.name)
    with store.draft_folder() as folder:
        extract = read(folder)
        check_table(work.definition, table, extract.table)
        rows, layout = extract.select, Table(extract.table.stored_columns)
        if day:
            rows = f"SELECT *, DATE '{day}' AS {SYNC_DAY} FROM ({rows})"
            layout = Table((*layout.columns, Column(SYNC_DAY, "DATE")), (SYNC_DAY,))
        with work.workspace.heavy.connection() as connection:
            files = store.write(connection, *destination.new_rows(connection, table, rows, layout))
            cursor = table.cursor and _greatest(connection, store.scan(files), files, table.cursor)
            reached = TableProgress(
                way=way_of(work.definition, table),
                layout=extract.table,
                rows=files.rows + (earlier.rows if earlier else 0),
                position=position,
                cursor=cursor or (earlier.cursor if earlier and earlier.origin == origin else None),
                origin=origin,
                round=due,
            )
            destination.store_snapshot(
                connection,
                folder,
                Landed(table, extract.table, files, day),
                work.progress.moved({table.name: reached}),
                f"Copied {counted(files.rows, 'row')} of `{table.name}` to "
                f"`{work.definition.destination_of(table)}`.",
            )


def _cursor_column(columns: Iterable[Column], name: str) -> Column:
    return find_column(columns, name, "for a cursor")


def _greatest(connection: Connection, rows: str, layout: Table, name: str) -> str | None:
    """A date of `infinity` would hide all later rows."""
    if not layout.files:
        return None
    column = _cursor_column(layout.columns, name)
    can_be_infinite = column.type.startswith(("DATE", "TIMESTAMP", "DOUBLE", "FLOAT"))
    value = identifier(column.name)
    only = f"isfinite({value})" if can_be_infinite else "true"
    [(found,)] = connection.execute(
        f"SELECT max({value})::VARCHAR FROM ({rows}) WHERE {only}"
    ).fetchall()
    return None if found is None else str(found)
