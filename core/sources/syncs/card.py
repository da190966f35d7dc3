"""What a sync will do, in the words of its cards."""

from collections.abc import Sequence

from core.errors import counted, listed
from core.sources.connectors.connector import SourceTable
from core.sources.syncs.definition import ReadMode, SyncDefinition, SyncedTable, WriteMode
from core.sources.syncs.progress import Progress, way_of

_TABLES_SHOWN = 12


def what_it_does(definition: SyncDefinition, layouts: Sequence[SourceTable]) -> list[str]:
    def line(table: SyncedTable, layout: SourceTable) -> str:
        size = f", about {counted(layout.estimated_rows, 'row')}," if layout.estimated_rows else ""
        key = f", by {listed(layout.key)}" if definition.upserts(table) and layout.key else ""
        return f"`{table.name}`{size} goes to {_place(definition, table)}{key}."

    return [*_cut(list(map(line, definition.tables, layouts))), _when(definition)]


def what_a_start_does(definition: SyncDefinition, progress: Progress) -> list[str]:
    def line(table: SyncedTable) -> str:
        earlier, place = progress.tables.get(table.name), _place(definition, table)
        if (
            earlier
            and earlier.way == way_of(definition, table)
            and earlier.goes_on
            and (definition.read_mode == ReadMode.CDC_ONLY or not earlier.only_changes)
        ):
            return f"`{table.name}` goes on from where it was."
        if definition.read_mode == ReadMode.CDC_ONLY:
            return f"Changes to `{table.name}` from now on go to {place}."
        return f"`{table.name}` is read whole, and {_first_write(definition, table)} {place}."

    return [*_cut(list(map(line, definition.tables))), _when(definition)]


def _first_write(definition: SyncDefinition, table: SyncedTable) -> str:
    if table.cursor or (definition.target and definition.write_mode != WriteMode.OVERWRITE):
        return "is upserted into" if definition.upserts(table) else "is appended to"
    return (
        "replaces that day's rows in"
        if definition.partition_by_sync_time
        else "replaces any rows in"
    )


def _place(definition: SyncDefinition, table: SyncedTable) -> str:
    name = definition.destination_of(table)
    return f"`{name}` in `{definition.target}`" if definition.target else f"the dataset `{name}`"


def _when(definition: SyncDefinition) -> str:
    if definition.captures_changes:
        return (
            f"Changes are followed as they happen. For that, `{definition.connection}` may keep "
            "its log until the sync has read it."
        )
    if schedule := definition.schedule:
        return f"It copies at the start, and then at `{schedule.cron}`, {schedule.time_zone}."
    return "It copies once for each start."


def _cut(lines: list[str]) -> list[str]:
    rest = len(lines) - _TABLES_SHOWN
    return [*lines[:_TABLES_SHOWN], f"And {counted(rest, 'more table')}."] if rest > 0 else lines
