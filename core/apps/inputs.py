"""An app's input queries, which read its bound datasets as `inputs.<alias>`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from core.apps.app_type import require_type
from core.apps.definition import AppDefinition
from core.datasets.store import Store
from core.datasets.table import Table
from core.datasets.views import define_macros, narrowed
from core.errors import Problem, Refusal, listed
from core.sql.columns import require_distinct
from core.sql.errors import Cancelled
from core.sql.quoting import identifier
from core.sql.results import bind
from core.sql.sandbox import Connection
from core.sql.statement import Query, parse_query

if TYPE_CHECKING:  # `validate` checks queries, and loads no catalog
    from core.workspace import Workspace

_SCHEMA = "inputs"


class AppInputNotFound(Refusal):
    """No input is bound under that alias."""


def checked_query(definition: AppDefinition, sql: str) -> Query:
    query = parse_query(sql)
    tables = [f"{_SCHEMA}.{each.alias}" for each in definition.inputs]
    if unknown := next((read.name for read in query.reads if read.name not in tables), None):
        raise AppInputNotFound(
            f"The query reads `{unknown}`, which is not an input of the app.",
            hint=f"It can read {listed(tables)}.",
        )
    return query


@contextmanager
def reading_inputs(
    connection: Connection,
    store: Store,
    definition: AppDefinition,
    datasets: Mapping[str, Table],
    query: Query,
) -> Iterator[None]:
    """A schema cannot be temporary, so it is made in a transaction that is never committed."""
    tables = {f"{_SCHEMA}.{each.alias}": datasets[each.dataset] for each in definition.inputs}
    connection.begin()
    try:
        connection.execute(f"CREATE SCHEMA {_SCHEMA}")
        define_macros(connection, query.functions)
        for name, table in narrowed(tables, [query]).items():
            view = ".".join(map(identifier, name.split(".")))
            connection.execute(f"CREATE VIEW {view} AS {store.scan(table)}")
        yield
    finally:
        connection.rollback()


def input_columns(
    workspace: "Workspace", definition: AppDefinition, layouts: Mapping[str, Table]
) -> dict[str, list[str]]:
    """Binds each query. No row is read."""
    empty = {name: layouts[name].holding([]) for name in definition.datasets}
    columns = {}
    with workspace.interactive.connection() as connection:
        for each in definition.input_queries:
            query = checked_query(definition, each.sql)
            with reading_inputs(connection, workspace.store, definition, empty, query):
                columns[each.name] = bind(connection, query.text).columns
            require_distinct(columns[each.name], f"The input query `{each.name}`")
    return columns


def bind_problem(
    workspace: "Workspace", definition: AppDefinition, layouts: Mapping[str, Table]
) -> Problem | None:
    """Why every run would fail on datasets of these columns, if it would."""
    try:
        return columns_problem(definition, input_columns(workspace, definition, layouts))
    except Cancelled:
        raise
    except Refusal as refusal:
        return refusal.problem


def columns_problem(definition: AppDefinition, columns: Mapping[str, list[str]]) -> Problem | None:
    """Why its type could do nothing with queries that give these columns, if it could not."""
    try:
        for query, names in columns.items():
            require_type(definition.type).check_columns(query, names)
    except Refusal as refusal:
        return refusal.problem
    return None
