"""Deploying, together, the pipelines whose Working version is not the Deployed one."""

from pydantic import Field
from sqlmodel import Session

from core.catalog.database import Transaction
from core.datasets.lookup import DatasetNotFound, find_dataset
from core.names import Name
from core.operations.basis import on_pipeline
from core.operations.definition import Context, change
from core.operations.plan import Plan, Preview
from core.pipelines.definition import Definition
from core.pipelines.deploy import Changes, FirstValues, deploy_changes
from core.pipelines.deploy_effects import DeployedTogether, DeployTogether
from core.pipelines.lookup import (
    ALL_PIPELINES,
    deployed_definition,
    require_pipeline,
    working_definition,
)
from core.resources.kind import kind_named
from core.resources.tables import AppliedResource
from core.sources.syncs.tables import writer_of


class Selection(FirstValues):
    names: list[Name] | None = Field(
        None, description="Only among these. By default, those that were applied from files."
    )


class DeployedChanged(DeployedTogether):
    left_out: list[str] = Field(description="They differ too, but not by an applied file.")


class DeployChanged(DeployTogether, frozen=True):
    left_out: list[str]

    def apply(self, transaction: Transaction) -> DeployedChanged:
        return DeployedChanged(**vars(super().apply(transaction)), left_out=self.left_out)


def _is_applied(session: Session, working: Definition) -> bool:
    """Any other Working version is somebody's draft, which may be half done."""
    record = session.get(AppliedResource, ("pipeline", working.name))
    return record is not None and record.digest == kind_named("pipeline").digest(working)


def _require_sources(session: Session, definitions: list[Definition]) -> None:
    """After a first apply, a source often awaits its sync's start or its upload."""
    written = {each.destination.dataset for each in definitions if each.destination}
    for each in definitions:
        for name in each.datasets:
            if name not in written and not find_dataset(session, name):
                sync = writer_of(session, name)
                first = f"Start the sync `{sync}` first" if sync else "Write it first"
                raise DatasetNotFound(
                    f"`{each.name}` reads `{name}`, which nothing has written yet.",
                    hint=f"{first}, or name the pipelines to deploy. None was deployed.",
                )


@change(chat=False, agents=True)
def deploy_changed(context: Context, arguments: Selection) -> Plan[DeployChanged]:
    """As `deploy_changes`, for each pipeline that has a destination, and whose Working version
    differs from its Deployed one. One that `apply` did not store must be named."""
    with context.workspace.catalog.read() as session:
        pipelines = session.exec(ALL_PIPELINES).all()
        if arguments.names is not None:
            pipelines = [require_pipeline(session, name) for name in dict.fromkeys(arguments.names)]
        changed = [
            (pipeline, working)
            for pipeline in pipelines
            if pipeline.working_version != pipeline.deployed_version
            and (working := working_definition(session, pipeline)).destination
            and working != deployed_definition(session, pipeline)
        ]
        by_name = arguments.names is not None
        drafts = [each.name for _, each in changed if not (by_name or _is_applied(session, each))]
        changed = [(pipeline, each) for pipeline, each in changed if each.name not in drafts]
        _require_sources(session, [working for _, working in changed])
    if not changed:
        preview = Preview(summary="Deploy no pipeline, since none has changed")
        return Plan[DeployChanged](preview=preview, effect=DeployChanged(steps=[], left_out=drafts))
    changes = Changes.model_construct(  # with no limit on their number
        pipelines=[working for _, working in changed],
        initial_run_context=arguments.initial_run_context,
    )
    plan: Plan[DeployTogether] = deploy_changes.function(context, changes)
    basis = [*plan.basis, *(on_pipeline(pipeline) for pipeline, _ in changed)]
    effect = DeployChanged(steps=plan.effect.steps, left_out=drafts)
    return Plan[DeployChanged](preview=plan.preview, effect=effect, basis=basis)
