"""Trying a definition's stages. Nothing is stored."""

from core.datasets.lookup import require_datasets
from core.datasets.table import parse_values
from core.pipelines.definition import Definition
from core.pipelines.program import Program, compile_stages
from core.pipelines.triggers import unsupplied, values_for_partitions
from core.runs.pinning import Pinned
from core.sql.columns import Column, typed
from core.sql.placeholders import Values
from core.sql.results import Rows, fetch
from core.workspace import Workspace


def preview(
    workspace: Workspace,
    definition: Definition,
    values: Values,
    limit: int,
    stage: str | None = None,
) -> Rows:
    """Sources are read whole, even those that give a run only their new rows."""
    with workspace.catalog.read() as session:
        pinned = Pinned.now(session, definition)
    stages = compile_stages(definition, pinned.run_values(values), stage)
    program = Program.over(pinned.whole_sources(workspace), stages)
    with workspace.interactive.connection() as connection:
        columns: tuple[Column, ...] = ()
        if len(stages) == len(definition.stages):
            columns = typed(program.open(connection, workspace.store))
        else:  # only the last stage's types need to be storable
            program.bind(connection, workspace.store)
        return fetch(connection, program.select(workspace.store, columns), limit)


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
