"""Deploying, together, the pipelines whose Working version is not the Deployed one."""

from pydantic import Field
from sqlmodel import Session

from core.datasets.lookup import DatasetNotFound, find_dataset
from core.names import Name
from core.operations.basis import on_pipeline
from core.operations.definition import Context, change
from core.operations.plan import Plan, Preview
from core.pipelines.definition import Definition
from core.pipelines.deploy import Changes, FirstValues, deploy_changes
from core.pipelines.deploy_effects import DeployTogether
from core.pipelines.lookup import (
    ALL_PIPELINES,
    deployed_definition,
    require_pipeline,
    working_definition,
)
from core.sources.syncs.tables import writer_of


class Selection(FirstValues):
    names: list[Name] | None = Field(None, description="Only among these. By default, among all.")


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
def deploy_changed(context: Context, arguments: Selection) -> Plan[DeployTogether]:
    """As `deploy_changes`, for each pipeline that has a destination, and whose Working version
    differs from its Deployed one."""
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
        _require_sources(session, [working for _, working in changed])
    if not changed:
        preview = Preview(summary="Deploy no pipeline, since none has changed")
        return Plan[DeployTogether](preview=preview, effect=DeployTogether(steps=[]))
    changes = Changes.model_construct(  # with no limit on their number
        pipelines=[working for _, working in changed],
        initial_run_context=arguments.initial_run_context,
    )
    plan: Plan[DeployTogether] = deploy_changes.function(context, changes)
    basis = [*plan.basis, *(on_pipeline(pipeline) for pipeline, _ in changed)]
    return plan.model_copy(update={"basis": basis})
