"""Querying datasets."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, NamedTuple

from pydantic import Field

from core.datasets.history import table_at
from core.datasets.lookup import require_datasets
from core.datasets.table import Table
from core.datasets.time_travel import VersionNumber
from core.datasets.views import define_macros, define_views, narrowed
from core.errors import InvalidArguments, listed
from core.names import Name, Strict
from core.operations.definition import Context, read
from core.sql.results import Rows, fetch
from core.sql.sandbox import Connection, Pool
from core.sql.statement import parse_query

RowLimit = Annotated[int, Field(ge=1, le=10_000)]
DEFAULT_ROWS = 1000


class Sql(Strict):
    sql: str
    limit: RowLimit = DEFAULT_ROWS
    versions: dict[Name, VersionNumber] = Field(
        {}, description="Read these datasets at an earlier version."
    )


@read(chat=True, agents=True)
def query(context: Context, arguments: Sql) -> Rows:
    """Run one DuckDB SELECT over the datasets, which are tables by their names. It stores
    nothing."""
    with readied(context, arguments, context.workspace.interactive) as ready:
        return fetch(ready.connection, ready.sql, arguments.limit)


class Readied(NamedTuple):
    connection: Connection  # it has the query's datasets as views
    sql: str  # checked
    tables: dict[str, Table]


@contextmanager
def readied(context: Context, arguments: Sql, pool: Pool) -> Iterator[Readied]:
    workspace = context.workspace
    parsed = parse_query(arguments.sql)
    with workspace.catalog.read() as session:
        datasets = require_datasets(session, (read.name for read in parsed.reads))
        if unread := arguments.versions.keys() - datasets.keys():
            raise InvalidArguments(f"versions: the query does not read {listed(sorted(unread))}")
        earlier = {
            name: table_at(session, datasets[name], number)
            for name, number in arguments.versions.items()
        }
    tables = {name: earlier.get(name) or workspace.table(each) for name, each in datasets.items()}
    with pool.connection() as connection:
        define_macros(connection, parsed.functions)
        define_views(connection, workspace.store, narrowed(tables, [parsed]))
        yield Readied(connection, parsed.text, tables)
