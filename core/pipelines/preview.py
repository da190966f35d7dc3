"""Trying a definition's stages. Nothing is stored."""

import duckdb
from pydantic import Field

from core.datasets.lookup import require_datasets
from core.datasets.pruning import files_that_may_match
from core.datasets.store import Store
from core.datasets.table import Table, parse_values
from core.datasets.views import define_macros
from core.errors import Problem
from core.pipelines.definition import Definition
from core.pipelines.joins import join_warnings
from core.pipelines.program import Program, compile_stages
from core.pipelines.triggers import unsupplied, values_for_partitions
from core.runs.pinning import Pinned
from core.runs.warnings import data_warnings
from core.sql.columns import Column, typed
from core.sql.placeholders import Values
from core.sql.quoting import identifier
from core.sql.results import Rows, fetch
from core.sql.sandbox import Connection
from core.sql.templates import condition_with
from core.workspace import Workspace


class PreviewedRows(Rows):
    warnings: list[Problem] = Field([], description="Those that a deploy's card would show.")


def preview(
    workspace: Workspace,
    definition: Definition,
    values: Values,
    limit: int,
    stage: str | None = None,
) -> PreviewedRows:
    """Sources are read whole, even those that give a run only their new rows."""
    store = workspace.store
    with workspace.catalog.read() as session:
        pinned = Pinned.now(session, definition)
    values = pinned.run_values(values)
    stages = compile_stages(definition, values, stage)
    program = Program.over(pinned.whole_sources(workspace), stages)
    is_last = len(stages) == len(definition.stages)
    current = workspace.table(pinned.destination) if is_last and pinned.destination else None
    with workspace.interactive.connection() as connection:
        columns: tuple[Column, ...] = ()
        if is_last:
            columns = typed(program.open(connection, store))
        else:  # only the last stage's types need to be storable
            program.bind(connection, store)
        select = program.select(store, columns)
        shown, warnings = fetch(connection, select, limit), {}
        try:
            staying = _rows_staying(connection, store, definition, values, current)
            warnings = _result_warnings(connection, select, shown, current, staying)
            warnings |= join_warnings(connection, store, program)
        except (duckdb.InterruptException, duckdb.BinderException):
            pass  # the rows are still worth showing, and a deploy looks further
    return PreviewedRows.model_construct(**vars(shown), warnings=list(warnings.values()))


def _rows_staying(
    connection: Connection,
    store: Store,
    definition: Definition,
    values: Values,
    current: Table | None,
) -> int:
    destination = definition.destination
    if current is None or destination is None or destination.replaces_everything:
        return 0
    if not destination.predicate or not definition.value_names <= values.keys():
        return current.rows
    predicate = condition_with(destination.predicate, values)
    define_macros(connection, predicate.functions)
    rows = store.scan(files_that_may_match(current, [predicate.filters]))
    [(going,)] = connection.execute(
        f"SELECT count(*) FROM ({rows}) WHERE {predicate.sql}"
    ).fetchall()
    return current.rows - int(going)


def _result_warnings(
    connection: Connection, select: str, shown: Rows, current: Table | None, staying: int
) -> dict[str, Problem]:
    """The rows past those shown are computed only as far as it takes to settle a doubt."""
    before, count = current.rows if current else 0, len(shown.rows)
    empty = [
        column.name
        for at, column in enumerate(shown.columns)
        if all(row[at] is None for row in shown.rows)
    ]
    if shown.truncated and (empty or 2 * (staying + count) < before):
        counts = ", ".join(f"count({each})" for each in ("*", *map(identifier, empty)))
        enough = "" if empty else f"LIMIT {before}"
        [(count, *filled)] = connection.execute(
            f"SELECT {counts} FROM (FROM ({select}) {enough})"
        ).fetchall()
        empty = [name for name, values in zip(empty, filled, strict=True) if not values]
    return data_warnings(not count, empty, before, staying + count)


def example_values(workspace: Workspace, definition: Definition) -> Values | None:
    """The run values of a source's last partition, if one supplies all that are used."""
    if not definition.value_names:
        return {}
    with workspace.catalog.read() as session:
        sources = require_datasets(session, definition.datasets)
    for source in definition.sources:
        table = workspace.table(sources[source.dataset])
        if table.files and not unsupplied(definition, source, table.partition_by):
            known = [file.partition for file in table.files if "null" not in file.partition]
            last = max(known, default=table.files[0].partition)
            return parse_values(values_for_partitions(definition, source, [last])[0])
    return None
