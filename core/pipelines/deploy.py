"""Planning a deploy: the checks, the dry run, and what the plan relies on."""

from pydantic import Field
from sqlmodel import col, select

from core.catalog.tables import Pipeline, Run
from core.datasets.table import parse_values
from core.names import Named
from core.operations.basis import Reliance, on_data, on_pipeline, on_schema
from core.operations.definition import Context, change
from core.operations.plan import Plan, Preview
from core.pipelines.changes import Deploy, Save
from core.pipelines.definition import Definition, RunContext
from core.pipelines.deploy_card import consequences, definition_warnings
from core.pipelines.dry_run import dry_run
from core.pipelines.graph import downstream_names
from core.pipelines.lookup import definition_at, deployed_definition, require_pipeline
from core.pipelines.outdated import outdated_parts
from core.pipelines.rules import (
    check_place_in_graph,
    check_triggers,
    moves_in_graph,
    require_destination,
)
from core.runs.job import Job
from core.runs.lifecycle import ReadyWrite
from core.runs.pinning import Pinned
from core.sql.placeholders import Values


class DeployRequest(Named):
    initial_run_context: RunContext | None = Field(
        None, description="Values for the first run, if the pipeline uses {{ run.* }}."
    )


@change(chat=True, agents=True)
def deploy_pipeline(context: Context, arguments: DeployRequest) -> Plan[Deploy]:
    """Dry-run a pipeline's saved Working version, make it the Deployed version, and start a
    first run, which writes the destination."""
    with context.workspace.catalog.read() as session:
        pipeline = require_pipeline(session, arguments.name)
    values = (arguments.initial_run_context or RunContext()).run
    return _plan(context, pipeline, pipeline.working_version, values)


class RollBack(DeployRequest):
    version: int


@change(chat=True, agents=True)
def roll_back_pipeline(context: Context, arguments: RollBack) -> Plan[Deploy]:
    """Save an earlier version as the next Working version, and deploy it. The first run takes
    the last run's values unless others are given."""
    with context.workspace.catalog.read() as session:
        pipeline = require_pipeline(session, arguments.name)
        latest = select(Run.run_values).where(Run.pipeline_id == pipeline.id)
        last_values = session.exec(latest.order_by(col(Run.id).desc()).limit(1)).first()
    given = arguments.initial_run_context
    values = given.run if given else parse_values(last_values or "{}")
    return _plan(context, pipeline, arguments.version, values)


def _plan(context: Context, pipeline: Pipeline, version: int, values: Values) -> Plan[Deploy]:
    workspace, name = context.workspace, pipeline.name
    with workspace.catalog.read() as session:
        definition = definition_at(session, pipeline, version)
        deployed = deployed_definition(session, pipeline)
        restoring = version != pipeline.working_version
        save = Save(definition=definition, is_new=False) if restoring else None
        summary = f"Roll `{name}` back to version {version}" if restoring else f"Deploy `{name}`"
        if deployed and definition.stored() == deployed.stored():
            return _plan_without_run(pipeline, summary, save)
        if moves_in_graph(deployed, definition):
            check_place_in_graph(session, definition)
        target = require_destination(definition).dataset
        pinned = Pinned.now(session, definition, pipeline.id if pipeline.produces == target else 0)
        downstream = downstream_names(session, target, name) if context.makes_card else None
    check_triggers(definition, {each.name: each.partition_by for each in pinned.sources.values()})
    job, cursors = pinned.job(workspace, pinned.run_values(values))
    with workspace.heavy.connection() as connection:
        findings = dry_run(
            connection, workspace.store, job, for_card=context.makes_card, keep=pipeline.enabled
        )
    outdated = _outdated_after_first_run(
        definition, job, pipeline.enabled and not findings.will_fail
    )
    warnings = [*findings.warnings, *definition_warnings(pipeline, pinned)]
    preview = Preview(
        summary=summary,
        consequences=consequences(pipeline, definition, deployed, job, findings, outdated),
        warnings=warnings,
        definition=definition.plain(),
        previous_definition=deployed.plain() if deployed else None,
        sample=findings.sample,
        run_context={"run": job.values} if job.values else None,
        source_versions=pinned.source_versions,
        rows_added=findings.rows_added if pipeline.enabled else 0,
        rows_removed=findings.rows_removed if pipeline.enabled else 0,
        downstream=downstream,
    )
    effect = Deploy(
        name=name,
        save_first=save,
        first_run=findings.first_run,
        ready=ReadyWrite(write=findings.write, versions=pinned.versions)
        if findings.write and not cursors
        else None,
        run_values=job.origin.run_values,
        outdated_partitions=outdated,
        warnings=warnings,
    )
    return Plan[Deploy](preview=preview, basis=_basis(pipeline, pinned, target), effect=effect)


def _plan_without_run(pipeline: Pipeline, summary: str, save: Save | None) -> Plan[Deploy]:
    preview = Preview(
        summary=summary,
        consequences=["This is the same as the Deployed version, so no run starts."],
        rows_added=0,
        rows_removed=0,
        downstream=[],
    )
    effect = Deploy(name=pipeline.name, save_first=save)
    return Plan[Deploy](preview=preview, basis=[on_pipeline(pipeline)], effect=effect)


def _basis(pipeline: Pipeline, pinned: Pinned, target: str) -> list[Reliance]:
    if pinned.destination is None:
        destination = Reliance(on="schema", name=target)
    elif pipeline.produces == target:
        destination = on_schema(pinned.destination)
    else:  # rows that somebody else writes would be lost without the card having counted them
        destination = on_data(pinned.destination)
    return [on_pipeline(pipeline), *map(on_schema, pinned.sources.values()), destination]


def _outdated_after_first_run(definition: Definition, job: Job, first_run_writes: bool) -> int:
    if job.current is None or (first_run_writes and job.destination.replaces_everything):
        return 0
    replaces = first_run_writes and (job.destination.mode != "append" or job.starts_cursors)
    redone = {job.origin.run_values} if replaces else set()
    return sum(values != redone for values in outdated_parts(definition, job.current).values())
