"""Checking SQL as it is typed: its columns, or its fault and where that is. No row is read."""

import json
import re
from collections.abc import Callable, Sequence

import duckdb
from pydantic import BaseModel, Field

from core.datasets.lookup import layout_of, require_dataset
from core.datasets.table import Table
from core.datasets.views import define_macros, define_views
from core.errors import Problem, Refusal
from core.names import Strict
from core.operations.definition import Context, read
from core.sql.columns import Column
from core.sql.errors import InvalidSql
from core.sql.placeholders import overwritten, placeholder_names
from core.sql.sandbox import Connection
from core.sql.statement import Query, parse_query
from core.workspace import Workspace

# A run value's type is not known yet, so SQL is at fault only if none of these fits. The last is
# an empty text, spelled so that it can also stand inside quotes.
_STAND_INS = ("NULL", "1", "$$$$")
_WHATEVER_THE_VALUES = ("Parser", "Binder", "Catalog")
_DESCRIBE = "DESCRIBE FROM (\n"

# A table's columns, or None where they are not known. It refuses a name that may not be read.
ColumnsOf = Callable[[str], Sequence[Column] | None]


class Fault(Problem, frozen=True):
    start: int = Field(description="In characters, from the start of the SQL.")
    end: int


class Bound(BaseModel):
    tables: list[str] = Field([], description="Those that it reads.")
    columns: list[Column] | None = None
    fault: Fault | None = None


class Typed(Strict):
    sql: str


@read(chat=False, agents=False)
def check_query(context: Context, arguments: Typed) -> Bound:
    """A query's columns, or its fault and the place of it. It reads no rows."""

    def columns_of(name: str) -> Sequence[Column]:
        with context.workspace.catalog.read() as session:
            return layout_of(require_dataset(session, name)).columns

    return bind_query(context.workspace, arguments.sql, columns_of)


def bind_template(workspace: Workspace, sql: str, columns_of: ColumnsOf) -> Bound:
    """For SQL that may hold placeholders."""
    try:
        has_values = bool(placeholder_names(sql))
    except Refusal as refusal:
        return Bound(fault=_at_what_it_names(refusal, sql))
    failed = []
    for stand_in in _STAND_INS if has_values else _STAND_INS[:1]:
        text = overwritten(sql, stand_in) if has_values else sql
        bound = bind_query(workspace, text, columns_of, has_values)
        if not bound.fault:
            return bound
        failed.append(bound)
    return next((each for each in failed if each.tables), failed[0])  # one that at least parsed


def bind_query(
    workspace: Workspace, sql: str, columns_of: ColumnsOf, has_stand_ins: bool = False
) -> Bound:
    try:
        query = parse_query(sql)
        tables = {each.name: columns_of(each.name) for each in query.reads}
    except InvalidSql as refusal:
        return Bound(fault=_syntax_fault(workspace, sql) or _at_what_it_names(refusal, sql))
    except Refusal as refusal:
        return Bound(fault=_at_what_it_names(refusal, sql))
    bound = Bound(tables=list(tables))
    known = {name: Table(tuple(columns)) for name, columns in tables.items() if columns}
    if len(known) < len(tables):
        return bound
    with workspace.binding.connection() as connection:
        try:
            define_macros(connection, query.functions)
            define_views(connection, workspace.store, known)
        except duckdb.Error:
            return bound  # an earlier stage gave a type that SQL cannot spell
        try:
            bound.columns = _columns(connection, query)
        except duckdb.Error as error:
            if not has_stand_ins or str(error).startswith(_WHATEVER_THE_VALUES):
                bound.fault = _engine_fault(error, sql, len(_DESCRIBE))
    return bound


def _columns(connection: Connection, query: Query) -> list[Column]:
    connection.execute(f"{_DESCRIBE}{query.text}\n)")  # a relation's errors have no place
    relation = connection.sql(query.text)
    return list(map(Column, relation.columns, map(str, relation.types)))


def _syntax_fault(workspace: Workspace, sql: str) -> Fault | None:
    with workspace.binding.connection() as connection:
        try:
            connection.extract_statements(sql)
        except duckdb.Error as error:
            return _engine_fault(error, sql)
    return None


def _engine_fault(error: duckdb.Error, sql: str, bytes_before: int = 0) -> Fault:
    kind, _, report = str(error).partition(": ")
    details = json.loads(report) if report.startswith("{") else {"exception_message": report}
    message, _, rest = details["exception_message"].partition("\n")
    start, end, encoded = 0, len(sql), sql.encode()
    if "location" in details:
        first, length = json.loads(details["location"])
        if 0 <= (first := first - bytes_before) <= len(encoded):  # or else it is in a macro
            start, end = (
                len(encoded[:at].decode(errors="ignore")) for at in (first, first + length)
            )
    # The overloads of an operator fill a screen.
    hint = rest.partition("Candidate functions:")[0].strip()[:500]
    return Fault(
        code=InvalidSql.code(),
        message=f"{kind}: {message[:500]}",
        hint=hint or None,
        start=start,
        end=end,
    )


def _at_what_it_names(refusal: Refusal, sql: str) -> Fault:
    named = re.search(r"`([^`]+)`", refusal.message)
    found = named and re.search(rf"(?<!\w){re.escape(named[1])}(?!\w)", sql, re.IGNORECASE)
    start, end = found.span() if found else (0, len(sql))
    return Fault(**vars(refusal.problem), start=start, end=end)
