"""Querying datasets."""

from typing import Annotated

from pydantic import Field

from core.datasets.lookup import (
    require_datasets,
)
from core.datasets.views import define_macros, define_views, narrowed
from core.names import Strict
from core.operations.definition import Context, read
from core.sql.results import Rows, fetch
from core.sql.statement import parse_query

RowLimit = Annotated[int, Field(ge=1, le=10_000)]
DEFAULT_ROWS = 1000


class Sql(Strict):
    sql: str
    limit: RowLimit = DEFAULT_ROWS


@read(chat=True, agents=True)
def query(context: Context, arguments: Sql) -> Rows:
    """Run one DuckDB SELECT over the datasets, which are tables by their names. It stores
    nothing. `SUMMARIZE name` profiles a dataset's columns."""
    workspace = context.workspace
    parsed = parse_query(arguments.sql)
    with workspace.catalog.read() as session:
        datasets = require_datasets(session, (read.name for read in parsed.reads))
    tables = {name: workspace.table(dataset) for name, dataset in datasets.items()}
    with workspace.interactive.connection() as connection:
        define_macros(connection, parsed.functions)
        define_views(connection, workspace.store, narrowed(tables, [parsed]))
        return fetch(connection, parsed.text, arguments.limit)
