"""Where a dataset and its columns come from, and what is built from them."""

from collections.abc import Callable, Iterator
from functools import cache

from pydantic import BaseModel, Field

from core.datasets.lookup import layout_of, require_dataset, require_datasets
from core.errors import Refusal
from core.names import Named
from core.operations.definition import Context, read
from core.pipelines.graph import Edge, edges, reachable
from core.pipelines.lookup import deployed_definition, require_pipeline
from core.pipelines.preview import example_values
from core.pipelines.program import Program, compile_stages
from core.sql.columns import fold
from core.workspace import Workspace

_Traced = dict[str, set[tuple[str, str]]]


class Step(BaseModel):
    source: str
    pipeline: str
    destination: str
    is_app: bool = Field(description="`pipeline` then names an app.")


class ColumnName(BaseModel, frozen=True):
    dataset: str
    column: str


class ColumnLineage(BaseModel):
    name: str
    upstream: list[ColumnName] = Field(description="What its values come from, nearest first.")
    downstream: list[ColumnName]


class Lineage(BaseModel):
    upstream: list[Step]
    downstream: list[Step]
    columns: list[ColumnLineage]
    untraced: list[str] = Field(description="Pipelines whose columns could not be followed.")


@read(chat=True, agents=True)
def get_lineage(context: Context, arguments: Named) -> Lineage:
    """The deployed pipelines, datasets and columns upstream and downstream of a dataset."""
    with context.workspace.catalog.read() as session:
        dataset = require_dataset(session, arguments.name)
        graph = edges(session)
    downstream = reachable(graph, dataset.name)
    upstream = [_reversed(edge) for edge in reachable(map(_reversed, graph), dataset.name)]
    traced = cache(lambda pipeline: _trace(context.workspace, pipeline))

    def trace(edge: Edge) -> _Traced | None:
        return None if edge.is_app else traced(edge.pipeline)

    links = [
        (
            ColumnName(dataset=source, column=origin),
            ColumnName(dataset=edge.destination, column=name),
        )
        for edge in (*upstream, *downstream)
        for name, origins in (trace(edge) or {}).items()
        for source, origin in sorted(origins)
        if source == edge.source
    ]
    sources_of, made_from = _follower((to, of) for of, to in links), _follower(iter(links))
    starts = (
        ColumnName(dataset=dataset.name, column=each.name) for each in layout_of(dataset).columns
    )
    return Lineage(
        upstream=[Step(**edge._asdict()) for edge in upstream],
        downstream=[Step(**edge._asdict()) for edge in downstream],
        columns=[
            ColumnLineage(
                name=start.column, upstream=sources_of(start), downstream=made_from(start)
            )
            for start in starts
        ],
        untraced=sorted({each.pipeline for each in upstream + downstream if not trace(each)}),
    )


def _reversed(edge: Edge) -> Edge:
    return edge._replace(source=edge.destination, destination=edge.source)


def _follower(
    links: Iterator[tuple[ColumnName, ColumnName]],
) -> Callable[[ColumnName], list[ColumnName]]:
    leading: dict[tuple[str, str], list[ColumnName]] = {}
    for start, end in links:
        leading.setdefault((start.dataset, fold(start.column)), []).append(end)

    def follow(start: ColumnName) -> list[ColumnName]:
        found = [start]
        for each in found:
            onward = leading.get((each.dataset, fold(each.column)), [])
            found += (column for column in onward if column not in found)
        return found[1:]

    return follow


def _trace(workspace: Workspace, name: str) -> _Traced | None:
    from core.sql.lineage import trace_columns  # sqlglot is slow to import

    try:
        with workspace.catalog.read() as session:
            definition = deployed_definition(session, require_pipeline(session, name))
            assert definition is not None
            datasets = require_datasets(session, definition.datasets)
        values = example_values(workspace, definition) or dict.fromkeys(definition.value_names)
        stages = compile_stages(definition, values)
        tables = {each.table_name: layout_of(datasets[each.dataset]) for each in definition.sources}
        with workspace.interactive.connection() as connection:
            outputs = Program.over(tables, stages).bind(connection, workspace.store).columns
    except Refusal:
        return None
    traced = trace_columns(
        [(stage, query.text) for stage, query in stages.items()],
        {alias: table.columns for alias, table in tables.items()},
        outputs,
    )
    dataset_of = {source.table_name: source.dataset for source in definition.sources}
    return traced and {
        column: {(dataset_of[alias], origin) for alias, origin in origins}
        for column, origins in traced.items()
    }
