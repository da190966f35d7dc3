"""Planning deploys: of a saved version, of an earlier one, or of several drafts together."""

from typing import NamedTuple, Self

from pydantic import Field, model_validator
from sqlmodel import Session

from core.errors import counted, listed
from core.names import Named, Strict
from core.operations.basis import Reliance
from core.operations.definition import Context, change
from core.operations.plan import Plan, Preview
from core.pipelines.changes import Save, require_working_version
from core.pipelines.definition import Definition, RunContext
from core.pipelines.deploy_card import card_of, outdated_after, whole_card
from core.pipelines.deploy_effects import Deploy, DeployTogether
from core.pipelines.downstream import Downstream, look_downstream
from core.pipelines.graph import edges, reachable
from core.pipelines.lookup import (
    definition_at,
    deployed_definition,
    find_pipeline,
    last_run_values,
    require_pipeline,
    working_definition,
)
from core.pipelines.rehearsal import Draft, Rehearsal, Rehearsed
from core.pipelines.rules import require_destination

_NAMED_IN_SUMMARY = 5


class FirstValues(Strict):
    initial_run_context: RunContext | None = Field(
        None, description="Values for the first run, if the pipeline uses {{ run.* }}."
    )


class DeployRequest(FirstValues, Named):
    pass


class DeployWorking(DeployRequest):
    expected_version: int | None = None


@change(chat=True, agents=True)
def deploy_pipeline(context: Context, arguments: DeployWorking) -> Plan[Deploy]:
    """Dry-run a pipeline's saved Working version, make it the Deployed version, and start a
    first run, which writes the destination."""
    with context.workspace.catalog.read() as session:
        pipeline = require_pipeline(session, arguments.name)
        require_working_version(pipeline, arguments.expected_version)
        draft = Draft(
            working_definition(session, pipeline),
            (arguments.initial_run_context or RunContext()).run,
            pipeline,
            deployed_definition(session, pipeline),
        )
        rehearsal = Rehearsal(session, [draft])
    preview, [step], basis = plan_deploys(context, rehearsal)
    return Plan[Deploy](preview=preview, basis=basis, effect=step)


class RollBack(DeployRequest):
    version: int


@change(chat=True, agents=True)
def roll_back_pipeline(context: Context, arguments: RollBack) -> Plan[Deploy]:
    """Save an earlier version as the next Working version, and deploy it. The first run takes
    the last run's values unless others are given."""
    given, summary = arguments.initial_run_context, None
    with context.workspace.catalog.read() as session:
        pipeline = require_pipeline(session, arguments.name)
        definition, save = definition_at(session, pipeline, arguments.version), None
        if arguments.version != pipeline.working_version:
            save = Save(definition=definition, is_new=False)
            summary = f"Roll `{pipeline.name}` back to version {arguments.version}"
        values = given.run if given else last_run_values(session, pipeline, definition.value_names)
        draft = Draft(definition, values, pipeline, deployed_definition(session, pipeline), save)
        rehearsal = Rehearsal(session, [draft], may_reshape=True)
    preview, [step], basis = plan_deploys(context, rehearsal, summary)
    return Plan[Deploy](preview=preview, basis=basis, effect=step)


class Changes(FirstValues):
    pipelines: list[Definition] = Field(
        min_length=1, max_length=100, description="Whole definitions, new or changed."
    )

    @model_validator(mode="after")
    def _each_comes_once(self) -> Self:
        names = [each.name for each in self.pipelines]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"the pipeline `{repeated}` is given twice")
        return self


@change(chat=True, agents=True)
def deploy_changes(context: Context, arguments: Changes) -> Plan[DeployTogether]:
    """Save and deploy one or many pipelines, all or none, and run each once. One may read what
    another writes. A full overwrite may change its destination's columns."""
    values, drafts = (arguments.initial_run_context or RunContext()).run, []
    with context.workspace.catalog.read() as session:
        for definition in arguments.pipelines:
            pipeline = find_pipeline(session, definition.name)
            saved = pipeline and working_definition(session, pipeline).stored()
            save = Save(definition=definition, is_new=pipeline is None)
            deployed = deployed_definition(session, pipeline) if pipeline else None
            is_saved = saved == definition.stored()
            drafts.append(Draft(definition, values, pipeline, deployed, None if is_saved else save))
        given = {each.name: each.definition for each in drafts}
        drafts += _between(session, given)
        rehearsal = Rehearsal(session, drafts, may_reshape=True, must_write=True)
    names = [each.name for each in rehearsal.drafts if each.name in given]
    which = listed(names) if len(names) <= _NAMED_IN_SUMMARY else counted(len(names), "pipeline")
    summary = f"Deploy {which}" if len(names) > 1 else None
    preview, steps, basis = plan_deploys(context, rehearsal, summary)
    return Plan[DeployTogether](preview=preview, basis=basis, effect=DeployTogether(steps=steps))


def _between(session: Session, given: dict[str, Definition]) -> list[Draft]:
    """The pipelines that carry one's result on to another, where each would simply run once."""
    if len(given) == 1:
        return []
    graph = edges(session, given)
    backwards = [each._replace(source=each.destination, destination=each.source) for each in graph]
    targets = [require_destination(each).dataset for each in given.values()]
    before = {edge.source for edge in reachable(backwards, *targets)}
    names = (
        edge.pipeline
        for edge in reachable(graph, *targets)
        if edge.destination in before and not edge.is_app and edge.pipeline not in given
    )
    return [
        Draft(definition, {}, pipeline, definition)
        for pipeline in (require_pipeline(session, name) for name in dict.fromkeys(names))
        if pipeline.enabled
        and pipeline.working_version == pipeline.deployed_version
        and (definition := deployed_definition(session, pipeline))
        and not (definition.value_names or definition.wait_for_all_sources)
    ]


class Deploys(NamedTuple):
    preview: Preview
    steps: list[Deploy]
    basis: list[Reliance]


def plan_deploys(context: Context, rehearsal: Rehearsal, summary: str | None = None) -> Deploys:
    drafts = rehearsal.drafts
    with rehearsal.run(context) as rehearsed:
        downstream = Downstream([], [])
        reshapes = any(each.reshapes for each in rehearsed.values())
        if rehearsed and (context.makes_card or reshapes):
            writes = {each.draft.target: each.write for each in rehearsed.values()}
            changed = {name: each.draft.definition for name, each in rehearsed.items()}
            downstream = look_downstream(context.workspace, writes, changed)
    parts = [
        card_of(each, rehearsed.get(each.name), is_shown=context.makes_card) for each in drafts
    ]
    steps = [
        _step(draft, rehearsed.get(draft.name), part, downstream)
        for draft, part in zip(drafts, parts, strict=True)
    ]
    basis = [
        *(each.reliance for each in drafts),
        *(reliance for each in rehearsed.values() for reliance in each.basis),
    ]
    return Deploys(whole_card(summary, parts, downstream), steps, list(dict.fromkeys(basis)))


def _step(
    draft: Draft, rehearsed: Rehearsed | None, card: Preview, downstream: Downstream
) -> Deploy:
    if rehearsed is None:
        return Deploy(name=draft.name, save_first=draft.save)
    return Deploy(
        name=draft.name,
        save_first=draft.save,
        first_run=rehearsed.findings.first_run,
        ready=rehearsed.ready,
        run_values=rehearsed.job.origin.run_values,
        outdated_partitions=outdated_after(rehearsed),
        warnings=[*card.warnings, *(downstream.warnings if rehearsed.reshapes else ())],
        destination=draft.target,
        awaits=rehearsed.awaits,
        may_reshape=rehearsed.job.may_reshape,
        rebuild=draft.rebuild,
    )
