"""The state that an exported transcript starts from, and the one that it expects."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from sqlmodel import col, or_, select

from assistant.entries import Json
from assistant.export.notebook import MAX_ROWS, Notebook
from assistant.export.past import Kept, Past, Scope, versions_of
from core.catalog.tables import Backfill, Card, DatasetKind, Pipeline, Run, RunState
from core.datasets.describing import column_descriptions
from core.datasets.history import table_at
from core.errors import Refusal
from core.pipelines.definition import Definition
from core.pipelines.program import compile_without_values
from core.sql.quoting import identifier


def starting_state(start: Past, scope: Scope, cards: Iterable[Card], notebook: Notebook) -> Json:
    restores = [each.arguments for each in cards if each.operation == "restore_version"]
    datasets: Json = {}
    setup: list[Json] = []
    pipelines = []
    for name in scope.datasets:
        if kept := start.dataset(name):
            earlier = {each["version"] for each in restores if each["name"] == name}
            datasets[name] = _data(start, kept, earlier, notebook)
            setup += _marks(start, name, kept)
    for name in scope.pipelines:
        if pipeline := start.pipeline(name):
            versions, deployed = versions_of(start.session, pipeline), pipeline.deployed_version
            if deployed and versions[deployed - 1].incremental_datasets:
                notebook.doubt(f"`{name}` starts as if it had read all rows of its sources.")
            saved = [each.plain() for each in versions]
            notebook.count(saved)
            pipelines.append({"deployed": deployed, "enabled": pipeline.enabled, "versions": saved})
    return {"datasets": datasets, "pipelines": pipelines, "setup": setup}


def _data(start: Past, kept: Kept, earlier: set[int], notebook: Notebook) -> Json | list[Json]:
    dataset = kept.dataset
    if dataset.kind != DatasetKind.MATERIALIZED:
        notebook.doubt(f"`{dataset.name}` has no versions, so its rows are those of today.")
        return notebook.typed(dataset, notebook.workspace.table(dataset))
    versions = [
        {"version": number} | notebook.typed(dataset, table_at(start.session, dataset, number))
        for number in sorted({kept.version, *(each for each in earlier if each < kept.version)})
    ]
    return versions if len(versions) > 1 else versions[0]


def _marks(start: Past, name: str, kept: Kept) -> Iterator[Json]:
    """Only today's descriptions are stored, so they are left out where they have changed."""
    dataset = kept.dataset
    if dataset.restricted:
        yield {"name": "set_dataset_restricted", "arguments": {"name": name, "restricted": True}}
    columns = [
        {"name": key, "description": text} for key, text in column_descriptions(dataset).items()
    ]
    if (dataset.description or columns) and not any(
        each.operation == "describe_dataset" for each in start.later_changes(name)
    ):
        said = {"name": name, "description": dataset.description}
        same_columns = dataset.schema_version <= kept.version
        yield {"name": "describe_dataset", "arguments": said | {"columns": columns * same_columns}}


def expected_state(start: Past, end: Past, scope: Scope, notebook: Notebook) -> Json:
    pipelines: Json = {}
    for name in scope.pipelines:
        pipeline = end.pipeline(name)
        if pipeline and not all(map(_repeatable, versions_of(end.session, pipeline))):
            notebook.doubt(f"The SQL of `{name}` can give other rows each time.")
        fields = {"working_version", "deployed_version", "enabled"}
        if pipeline or start.pipeline(name):
            pipelines[name] = pipeline.model_dump(include=fields) if pipeline else None
    if _runs_were_untidy(start, end.moment, scope.pipelines):
        notebook.doubt("Runs were cancelled, backfilled, or under way at its start or end.")
    if not notebook.exact:
        notebook.note("So a replay may compute other rows, and none are expected.")
        return {"pipelines": pipelines}
    present = {name: kept for name in scope.datasets if (kept := end.dataset(name))}
    queries = [
        _rows(end, name, kept, notebook)
        for name, kept in present.items()
        if kept != start.dataset(name)
    ]
    return {"datasets": list(present), "pipelines": pipelines, "queries": queries}


def _rows(end: Past, name: str, kept: Kept, notebook: Notebook) -> Json:
    table = table_at(end.session, kept.dataset, kept.version)
    if table.rows > MAX_ROWS or kept.dataset.restricted:
        return {"sql": f"SELECT count(*) FROM {identifier(name)}", "rows": [[table.rows]]}
    return {
        "sql": f"FROM {identifier(name)}",
        "columns": [column.name for column in table.columns],
        "any_order": True,
        "rows": notebook.rows(table).rows,
    }


def _repeatable(definition: Definition) -> bool:
    try:
        return all(query.repeatable for query in compile_without_values(definition).values())
    except Refusal:
        return True  # it fails every time


def _runs_were_untidy(start: Past, end: datetime, pipelines: Sequence[str]) -> bool:
    """A replay lets each run finish before the next step, and has no backfills."""
    ours = col(Pipeline.name).in_(pipelines)
    finished = col(Run.finished_at)
    untidy = or_(
        col(Run.queued_at) < start.moment,
        finished.is_(None),
        finished > end,
        col(Run.state) == RunState.CANCELLED,
    )
    overlaps = (col(Run.queued_at) < end, or_(finished.is_(None), finished >= start.moment))
    runs = select(Run.id).join(Pipeline).where(ours, *overlaps, untidy)
    during = col(Backfill.started_at).between(start.moment, end)
    backfills = select(Backfill.id).join(Pipeline).where(ours, during)
    return any(start.session.exec(each.limit(1)).first() for each in (runs, backfills))
