"""What is wrong with a pipeline that is still being written, and what its parts offer."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError
from sqlmodel import Session

from core.catalog.tables import Dataset, DatasetKind
from core.datasets.binding import Bound, ColumnsOf, Fault, bind_template
from core.datasets.lookup import find_dataset, layout_of, planned_by, require_dataset
from core.errors import Problem, Refusal, did_you_mean
from core.names import Strict
from core.operations.definition import Context, read
from core.pipelines.checks import Check
from core.pipelines.definition import Definition, Destination, Schedule, Source, Stage
from core.pipelines.program import UnknownSource
from core.pipelines.rules import check_triggers, source_problem
from core.sql.columns import Column, find_column, fold, require_distinct
from core.sql.placeholders import InvalidPlaceholder, placeholder_names
from core.workspace import Workspace

Json = dict[str, Any]
Path = Sequence[str | int]
M = TypeVar("M", bound=BaseModel)


class Outline(BaseModel, extra="allow"):
    """A pipeline whose fields may be missing or wrong."""

    sources: list[Json] = Field([], max_length=200)
    stages: list[Json] = Field([], max_length=200)
    checks: list[Json] = Field([], max_length=200)
    destination: Json | None = None
    schedule: Json | None = None


class DraftCheck(Strict):
    draft: Outline


class FieldProblem(BaseModel):
    path: list[str | int]
    message: str


class SourceFacts(BaseModel):
    table: str = Field(description="Its name in the SQL.")
    columns: list[Column] | None = None
    event_fields: dict[str, str] = Field({}, description="The template of each partition column.")
    can_trigger: bool = True
    warning: Problem | None = Field(None, description="Why it shows WARN.")


class StageFacts(Bound):
    run_values: list[str] = Field(description="The `run.*` names that it takes to preview it.")


class DraftFacts(BaseModel):
    problems: list[FieldProblem]
    sources: list[SourceFacts]
    stages: list[StageFacts]
    run_values: list[str]
    deploy_problem: Problem | None = Field(description="Another reason that Deploy would refuse.")


@read(chat=False, agents=False)
def check_pipeline(context: Context, arguments: DraftCheck) -> DraftFacts:
    """A draft's faults with their places, its columns, and its run values. It reads no rows."""
    workspace, draft = context.workspace, arguments.draft
    usable, problems = _usable_part(draft), list(_invalid_fields(draft))
    names = [fold(str(each.get("dataset"))) for each in draft.sources]
    with workspace.catalog.read() as session:
        datasets = {name: found for name in names if (found := find_dataset(session, name))}
        problems += _missing_datasets(session, names)
    sources = [
        _source_facts(usable, given, datasets.get(name))
        for given, name in zip(draft.sources, names, strict=True)
    ]
    stages = list(_stage_facts(workspace, draft, sources))
    if stages and stages[-1].columns:
        problems += _misfits(workspace, draft, stages[-1].columns)
    is_sound = not problems and datasets.keys() == set(names)
    is_sound &= not any([*(each.warning for each in sources), *(each.fault for each in stages)])
    return DraftFacts(
        problems=problems,
        sources=sources,
        stages=stages,
        run_values=sorted(usable.value_names),
        deploy_problem=_deploy_problem(usable, datasets) if is_sound else None,
    )


def _valid(kind: type[M], given: Json | None) -> M | None:
    with suppress(ValidationError):
        return kind.model_validate(given)
    return None


def _values_in(text: object) -> set[str] | None:
    with suppress(InvalidPlaceholder):
        return placeholder_names(str(text))
    return None


def _usable_part(draft: Outline) -> Definition:
    """The parts that are valid by themselves, so that one slip does not hide the rest."""

    def valid(kind: type[M], parts: Iterable[Json | None], sql: str = "") -> list[M]:
        whole = (each for each in parts if each and _values_in(each.get(sql)) is not None)
        return [found for each in whole if (found := _valid(kind, each))]

    return Definition.model_construct(
        name="draft",
        sources=valid(Source, draft.sources),
        stages=valid(Stage, draft.stages, "sql"),
        checks=valid(Check, draft.checks, "sql"),
        destination=next(iter(valid(Destination, [draft.destination], "predicate")), None),
        schedule=_valid(Schedule, draft.schedule),
    )


def _invalid_fields(draft: Outline) -> Iterator[FieldProblem]:
    try:
        Definition.model_validate(draft.model_dump())
    except ValidationError as error:
        for each in error.errors():
            message = each["msg"].removeprefix("Value error, ")
            yield FieldProblem(path=list(each["loc"]), message=message[:1].upper() + message[1:])


def _problem(path: Path, problem: Problem) -> FieldProblem:
    return FieldProblem(path=list(path), message=str(problem))


def _missing_datasets(session: Session, names: list[str]) -> Iterator[FieldProblem]:
    for at, name in enumerate(names):
        try:
            require_dataset(session, name)
        except Refusal as refusal:
            if not planned_by(session, name):
                yield _problem(("sources", at, "dataset"), refusal.problem)


def _source_facts(usable: Definition, given: Json, dataset: Dataset | None) -> SourceFacts:
    table = fold(str(given.get("alias") or given.get("dataset")))
    if dataset is None:
        return SourceFacts(table=table)
    source = _valid(Source, given)
    warning = source_problem(usable, source, dataset) if source else None
    return SourceFacts(
        table=table,
        columns=list(layout_of(dataset).columns),
        event_fields={
            name: f"{{{{ source.partition.values.{name} }}}}" for name in dataset.partition_by
        },
        can_trigger=dataset.kind == DatasetKind.MATERIALIZED,
        warning=warning.problem if warning else None,
    )


def _among(tables: dict[str, list[Column] | None]) -> ColumnsOf:
    def columns_of(name: str) -> list[Column] | None:
        if name not in tables:
            raise UnknownSource(
                f"`{name}` is not a source or an earlier stage.",
                hint=did_you_mean(name, tables) or "Add that dataset as a source.",
            )
        return tables[name]

    return columns_of


def _stage_facts(
    workspace: Workspace, draft: Outline, sources: list[SourceFacts]
) -> Iterator[StageFacts]:
    tables = {each.table: each.columns for each in sources}
    values: set[str] = set()
    for stage in draft.stages:
        sql = str(stage.get("sql", ""))
        bound = bind_template(workspace, sql, _among(tables))
        try:
            require_distinct((each.name for each in bound.columns or ()), "This stage")
        except Refusal as refusal:
            bound = Bound(fault=Fault(**vars(refusal.problem), start=0, end=len(sql)))
        values |= _values_in(sql) or set()
        tables[fold(str(stage.get("name")))] = bound.columns
        yield StageFacts(**vars(bound), run_values=sorted(values))


def _misfits(workspace: Workspace, draft: Outline, result: list[Column]) -> Iterator[FieldProblem]:
    """Where the destination or a check speaks of columns that the last stage does not give."""
    named: list[tuple[Path, list[str]]] = []
    conditions: list[tuple[Path, str | None]] = []
    if destination := _valid(Destination, draft.destination):
        named.append((("destination", "keys"), destination.keys))
        named.append((("destination", "partition_by"), destination.partition_by))
        conditions.append((("destination", "predicate"), destination.predicate))
    for at, given in enumerate(draft.checks):
        if check := _valid(Check, given):
            named.append((("checks", at, "columns"), check.columns))
            conditions.append((("checks", at, "sql"), check.sql))
    for path, names in named:
        try:
            for name in names:
                find_column(result, name, "in the last stage")
        except Refusal as refusal:
            yield _problem(path, refusal.problem)
    for path, condition in conditions:
        sql = f"FROM result WHERE {condition}"
        if condition and (fault := bind_template(workspace, sql, lambda _: result).fault):
            yield _problem(path, fault)


def _deploy_problem(definition: Definition, sources: dict[str, Dataset]) -> Problem | None:
    try:
        if definition.destination:
            check_triggers(definition, sources)
    except Refusal as refusal:
        return refusal.problem
    return None
