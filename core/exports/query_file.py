"""A query's whole result as a file."""

from typing import BinaryIO

from duckdb.sqltypes import DuckDBPyType

from core.datasets.query import Sql, readied
from core.errors import Forbidden
from core.exports.download import Format, Options, write_file
from core.operations.definition import Context, Door
from core.restricted.access import reading_as
from core.sql.columns import Column, UnsupportedType, stored_column, typed
from core.sql.quoting import identifier
from core.sql.results import bind


def write_result(context: Context, sql: str, kind: Format) -> tuple[bytes, BinaryIO]:
    if context.caller.door != Door.PERSON:  # the query may read a restricted dataset
        raise Forbidden("A key cannot download a query's result.", hint="A signed-in person can.")
    workspace = context.workspace
    with (
        reading_as(workspace.catalog, context.caller.user_id),
        readied(context, Sql(sql=sql), workspace.heavy) as (connection, select, _),
        workspace.store.draft() as path,
    ):
        rows = f"FROM (\n{select}\n)"  # which also tells two columns of one name apart
        bound = bind(connection, rows)
        columns = typed(map(_lossless, bound.columns, bound.types))
        casts = ", ".join(
            f"CAST(#{at} AS {each.type}) AS {identifier(each.name)}"
            for at, each in enumerate(columns, start=1)
        )
        options = Options(name="query", format=kind)
        return write_file(connection, f"SELECT {casts} {rows}", columns, options, path)


def _lossless(name: str, kind: DuckDBPyType) -> Column:
    try:
        return stored_column(name, kind)
    except UnsupportedType:
        return Column(name, "VARCHAR")
