"""Where a dataset and its columns come from, and what is built from them."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from cachetools import LRUCache, cached
from pydantic import BaseModel, Field
from sqlmodel import col

from core.catalog.tables import Dataset
from core.datasets.lookup import ALL_DATASETS, layout_of, require_dataset
from core.datasets.table import Table, canonical, parse_values
from core.errors import Refusal
from core.names import Named
from core.operations.definition import Context, read
from core.pipelines.definition import load_definition
from core.pipelines.graph import Edge, edges, reachable
from core.pipelines.lookup import stored_deployed
from core.pipelines.preview import example_values
from core.pipelines.program import Program, compile_stages
from core.sql.columns import fold
from core.workspace import Workspace


class _Place(NamedTuple):
    dataset: str
    column: str


_Traced = dict[str, set[_Place]]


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
        steps = upstream + downstream
        stored = stored_deployed(session, {each.pipeline for each in steps if not each.is_app})
        sources = {name for each in stored.values() for name in load_definition(each).datasets}
        found = session.exec(ALL_DATASETS.where(col(Dataset.name).in_(sources)))
        layouts = {each.name: layout_of(each) for each in found}
    traced = {name: _trace(context.workspace, each, layouts) for name, each in stored.items()}
    links = [
        (origin, _Place(edge.destination, name))
        for edge in steps
        if not edge.is_app
        for name, origins in traced[edge.pipeline].items()
        for origin in sorted(origins)
        if origin.dataset == edge.source
    ]
    sources_of, made_from = _follower((to, of) for of, to in links), _follower(links)
    starts = (_Place(dataset.name, each["name"]) for each in dataset.columns)
    return Lineage(
        upstream=[Step(**edge._asdict()) for edge in upstream],
        downstream=[Step(**edge._asdict()) for edge in downstream],
        columns=[
            ColumnLineage(
                name=start.column, upstream=sources_of(start), downstream=made_from(start)
            )
            for start in starts
        ],
        untraced=sorted(
            {each.pipeline for each in steps if each.is_app or not traced[each.pipeline]}
        ),
    )


def _reversed(edge: Edge) -> Edge:
    return Edge(edge.destination, edge.pipeline, edge.source, edge.is_app)


def _follower(links: Iterable[tuple[_Place, _Place]]) -> Callable[[_Place], list[ColumnName]]:
    leading: dict[tuple[str, str], list[_Place]] = defaultdict(list)
    for start, end in links:
        leading[start.dataset, fold(start.column)].append(end)

    def follow(start: _Place) -> list[ColumnName]:
        found, seen = [start], {start}
        for each in found:
            for onward in leading[each.dataset, fold(each.column)]:
                if onward not in seen:
                    seen.add(onward)
                    found.append(onward)
        return [ColumnName(dataset=dataset, column=column) for dataset, column in found[1:]]

    return follow


def _trace(workspace: Workspace, stored: str, layouts: dict[str, Table]) -> _Traced:
    """Empty where the columns cannot be followed."""
    definition = load_definition(stored)
    if not layouts.keys() >= set(definition.datasets):
        return {}
    try:
        values = example_values(workspace, definition) or dict.fromkeys(definition.value_names)
        sources = tuple(layouts[each.dataset] for each in definition.sources)
        return _traced_over(workspace, stored, sources, canonical(values))
    except Refusal:
        return {}


@cached(LRUCache(4096), key=lambda _, *decisive: decisive, lock=threading.Lock())
def _traced_over(
    workspace: Workspace, stored: str, sources: tuple[Table, ...], values: str
) -> _Traced:
    from core.sql.lineage import trace_columns  # sqlglot is slow to import

    definition = load_definition(stored)
    stages = compile_stages(definition, parse_values(values))
    dataset_of = {source.table_name: source.dataset for source in definition.sources}
    tables = dict(zip(dataset_of, sources, strict=True))
    with workspace.interactive.connection() as connection:
        outputs = Program.over(tables, stages).bind(connection, workspace.store).columns
    traced = trace_columns(
        [(stage, query.text) for stage, query in stages.items()],
        {alias: table.columns for alias, table in tables.items()},
        outputs,
    )
    return {
        column: {_Place(dataset_of[alias], origin) for alias, origin in origins}
        for column, origins in (traced or {}).items()
    }
