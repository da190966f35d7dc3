"""Reading pipelines: their state, their definitions and their history."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlmodel import col, func, select

from core.catalog.tables import Backfill, Pipeline, PipelineVersion, Run, RunState
from core.datasets.lookup import find_dataset
from core.errors import Refusal
from core.names import Named, Strict
from core.operations.definition import Context, read
from core.pipelines.definition import difference, load_definition
from core.pipelines.lookup import (
    ALL_PIPELINES,
    definition_at,
    deployed_definition,
    require_pipeline,
    working_definition,
)
from core.pipelines.outdated import outdated_parts
from core.pipelines.rules import runnable_definition, source_problem
from core.restricted.access import only_counting


class PipelineState(BaseModel):
    name: str
    working_version: int
    deployed_version: int | None
    enabled: bool
    produces: str | None


class PipelineSummary(PipelineState):
    last_run_state: RunState | None


class Search(Strict):
    contains: str = Field("", description="Only names that hold this text.")


class PipelineList(BaseModel):
    pipelines: list[PipelineSummary]


@read(chat=True, agents=True)
def list_pipelines(context: Context, arguments: Search) -> PipelineList:
    """List the pipelines."""
    newest = select(func.max(Run.id)).where(Run.pipeline_id == Pipeline.id).correlate(Pipeline)
    with context.workspace.catalog.read() as session:
        states = select(Pipeline.id, Run.state).join(Run, col(Run.id) == newest.scalar_subquery())
        last = dict(session.exec(states).all())
        return PipelineList(
            pipelines=[
                PipelineSummary(**vars(pipeline), last_run_state=last.get(pipeline.id))
                for pipeline in session.exec(ALL_PIPELINES.order_by(Pipeline.name))
                if arguments.contains.lower() in pipeline.name
            ]
        )


class PipelineDetails(PipelineState):
    working: dict[str, Any]
    deployed: dict[str, Any] | None
    source_warnings: dict[str, str] = Field(description="Why a Working source shows WARN.")
    run_values: list[str] = Field(description="The `run.*` names that the Deployed version uses.")
    run_unavailable: str | None = Field(description="Why Run is unavailable, if it is.")
    next_run_at: datetime | None
    outdated_partitions: int
    last_backfill_id: int | None


@read(chat=True, agents=True)
def get_pipeline(context: Context, arguments: Named) -> PipelineDetails:
    """A pipeline's state, and its Working and Deployed definitions."""
    with context.workspace.catalog.read() as session:
        pipeline = require_pipeline(session, arguments.name)
        working = working_definition(session, pipeline)
        deployed = deployed_definition(session, pipeline)
        destination = find_dataset(session, pipeline.produces) if pipeline.produces else None
        warnings = {
            source.table_name: str(problem.problem)
            for source in working.sources
            if (dataset := find_dataset(session, source.dataset))
            and (problem := source_problem(working, source, dataset))
        }
        backfills = select(func.max(Backfill.id)).where(Backfill.pipeline_id == pipeline.id)
        last_backfill_id = session.exec(backfills).one()
        unavailable = None
        try:
            runnable_definition(session, pipeline)
        except Refusal as refusal:
            unavailable = refusal.message
    outdated = 0
    if deployed and destination:
        with only_counting():
            outdated = len(outdated_parts(deployed, context.workspace.snapshots.table(destination)))
    return PipelineDetails(
        **vars(pipeline),
        working=working.plain(),
        deployed=deployed.plain() if deployed else None,
        source_warnings=warnings,
        run_values=sorted(deployed.value_names) if deployed else [],
        run_unavailable=unavailable,
        outdated_partitions=outdated,
        last_backfill_id=last_backfill_id,
    )


class Version(BaseModel):
    version: int
    saved_at: datetime
    saved_by: str
    deployed_at: datetime | None
    definition: dict[str, Any]


class HistoryQuery(Named):
    limit: int = Field(20, ge=1, le=1000)


class History(BaseModel):
    versions: list[Version]


@read(chat=True, agents=True)
def list_pipeline_versions(context: Context, arguments: HistoryQuery) -> History:
    """A pipeline's saved versions with their definitions, newest first."""
    with context.workspace.catalog.read() as session:
        saved = session.exec(
            select(PipelineVersion)
            .where(PipelineVersion.pipeline_id == require_pipeline(session, arguments.name).id)
            .order_by(col(PipelineVersion.number).desc())
            .limit(arguments.limit)
        ).all()
    return History(
        versions=[
            Version(
                **each.model_dump(include={"saved_at", "saved_by", "deployed_at"}),
                version=each.number,
                definition=load_definition(each.definition).plain(),
            )
            for each in saved
        ]
    )


class Comparison(Named):
    before: int
    after: int


class Difference(BaseModel):
    diff: str


@read(chat=False, agents=True)
def diff_pipeline_versions(context: Context, arguments: Comparison) -> Difference:
    """A unified diff between two versions of a pipeline, written as YAML."""
    with context.workspace.catalog.read() as session:
        pipeline = require_pipeline(session, arguments.name)
        before = definition_at(session, pipeline, arguments.before).plain()
        after = definition_at(session, pipeline, arguments.after).plain()
    return Difference(diff="\n".join(difference(before, after)))
