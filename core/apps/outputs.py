"""Which versions of an app's outputs belong together."""

from pydantic import BaseModel, Field
from sqlmodel import col, select

from core.apps.lookup import require_app
from core.catalog.tables import AppOutput, Dataset, Run, RunState
from core.names import Named
from core.operations.definition import Context, read
from core.runs.operations import RunDetails


class AppOutputs(BaseModel):
    run: RunDetails | None = Field(description="The run that published them, once one has.")
    versions: dict[str, int] = Field(description="By dataset, as `query` takes them.")


@read(chat=False, agents=False)
def get_app_outputs(context: Context, arguments: Named) -> AppOutputs:
    """The versions that hold an app's newest result. Querying at these reads one run's outputs,
    even if another publishes meanwhile."""
    with context.workspace.catalog.read() as session:
        app = require_app(session, arguments.name)
        succeeded = select(Run).where(Run.app_id == app.id, Run.state == RunState.SUCCEEDED)
        run = session.exec(succeeded.order_by(col(Run.id).desc()).limit(1)).first()
        published = select(Dataset.name, Dataset.version).join(AppOutput)
        versions = session.exec(published.where(AppOutput.app_id == app.id)).all()
        return AppOutputs(run=run and RunDetails.of(run, app.name), versions=dict(versions))
