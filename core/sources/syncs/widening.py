"""The columns that hold both a dataset's rows and a snapshot's, with no value changed."""

from core.datasets.registered.columns import widest_type
from core.datasets.schema import differences
from core.datasets.table import Table
from core.sources.connectors.decimals import MAX_DIGITS
from core.sources.syncs.definition import SyncedTable
from core.sources.syncs.layouts import SourceSchemaChanged
from core.sql.columns import Column, fold
from core.sql.quoting import identifier
from core.sql.sandbox import Connection


def widened(connection: Connection, stored: Table, incoming: Table) -> tuple[Column, ...]:
    """A stored column that has no values takes the new type."""
    arriving = {fold(column.name): column for column in incoming.columns}
    columns = []
    for column in stored.columns:
        types = {arriving.pop(fold(column.name), column).type}
        if any(column.name not in file.null_columns for file in stored.files):
            types.add(column.type)
        columns.append(Column(column.name, _widest(connection, types)))
    return (*columns, *arriving.values())


def _widest(connection: Connection, types: set[str]) -> str:
    """Between decimals of the greatest width, DuckDB would give up digits after the point."""
    if all(each.startswith(f"DECIMAL({MAX_DIGITS},") and each.endswith(")") for each in types):
        return max(types, key=lambda each: int(each.rstrip(")").partition(",")[2]))
    return widest_type(connection, types)


def recast(connection: Connection, rows: str, own: Table, columns: tuple[Column, ...]) -> str:
    """A query for the rows with these columns, which is refused if a value would change."""
    types = {fold(column.name): column.type for column in own.columns}
    cells = []
    for column in columns:
        name, before = identifier(column.name), types.get(fold(column.name))
        cells.append(f"CAST({name if before else 'NULL'} AS {column.type}) AS {name}")
        back = f"TRY_CAST(TRY_CAST({name} AS {column.type}) AS {before})"
        altered = f"FROM ({rows}) WHERE {back} IS DISTINCT FROM {name} LIMIT 1"
        if before not in (None, column.type) and connection.execute(altered).fetchall():
            raise SourceSchemaChanged(
                f"No type holds both the earlier and the new values of `{column.name}` exactly.",
                hint="Have the sync write this table to a new dataset.",
            )
    return f"SELECT {', '.join(cells)} FROM ({rows})"


def fitted(connection: Connection, table: SyncedTable, stored: Table, layout: Table) -> Table:
    """Changes alone can go to a dataset that was loaded some other way, if its types are wider."""
    if stored.files and differences(layout, stored):
        wide = Table(widened(connection, stored, layout))
        if len(wide.columns) > len(layout.columns) or differences(wide, stored):
            raise SourceSchemaChanged(
                f"`{table.name}` does not fit `{table.dataset_name}`: "
                f"{'; '.join(differences(layout, stored))}.",
                hint="Use `read_mode: snapshot_and_cdc`, or another dataset.",
            )
        layout = wide
    return layout.holding(stored.files)
