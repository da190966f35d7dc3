"""Making datasets readable by name on a sandboxed connection."""

from collections.abc import Iterable, Mapping, Sequence

from core.datasets.pruning import files_that_may_match
from core.datasets.store import Store
from core.datasets.table import Table
from core.sql.datafusion import MACROS
from core.sql.quoting import identifier
from core.sql.sandbox import Connection
from core.sql.statement import Query


def narrowed(tables: Mapping[str, Table], queries: Sequence[Query]) -> dict[str, Table]:
    """The tables that the queries read, each with just the files that their filters can match."""
    reads = [read for query in queries for read in query.reads]
    return {
        name: files_that_may_match(table, filters)
        for name, table in tables.items()
        if (filters := [read.filters for read in reads if read.name == name])
    }


def define_views(connection: Connection, store: Store, tables: Mapping[str, Table]) -> None:
    for name, table in tables.items():
        # Binding it here too would read the files' footers once more. With no files, a type that
        # cannot be bound is better found now than blamed on the query.
        view = identifier(name) + (" WITH (DEFER_BINDING)" if table.files else "")
        connection.execute(f"CREATE TEMP VIEW {view} AS {store.scan(table)}")


def define_macros(connection: Connection, functions: Iterable[str]) -> None:
    for name in MACROS.keys() & set(functions):
        connection.execute(MACROS[name])
