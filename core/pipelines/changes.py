"""The effects that save, switch and delete a pipeline. Each moves its revision."""

from pydantic import BaseModel
from sqlalchemy import insert

from core.alerts.log import AlertKind, close_alert
from core.catalog.database import Transaction
from core.catalog.tables import Pipeline, PipelineVersion, RunState, now
from core.errors import NameTaken
from core.operations.basis import Stale
from core.operations.plan import Done, Effect, Touched
from core.pipelines.activation import disconnect, revise
from core.pipelines.cursors import forget_cursors
from core.pipelines.definition import Definition
from core.pipelines.lookup import deployed_definition, find_pipeline, require_pipeline
from core.pipelines.triggers import reset_schedule
from core.runs.queue import UNFINISHED, cancel, runs_in

_ADD_VERSION = insert(PipelineVersion)


class Saved(BaseModel):
    working_version: int


def require_free_name(existing: Pipeline | None) -> None:
    if existing:
        raise NameTaken(
            f"There is already a pipeline `{existing.name}`.",
            hint="Update that one, or choose another name.",
        )


def require_working_version(pipeline: Pipeline, expected: int | None) -> None:
    if expected not in (None, pipeline.working_version):
        raise Stale(
            f"`{pipeline.name}` is at Working version {pipeline.working_version}, not "
            f"{expected}: {pipeline.last_change}.",
            hint="Get the pipeline again, and make your change on top of it.",
        )


class Save(Effect, frozen=True):
    definition: Definition
    is_new: bool

    def apply(self, transaction: Transaction) -> Saved:
        name, destination = self.definition.name, self.definition.destination
        if self.is_new:
            require_free_name(find_pipeline(transaction, name))
            transaction.add(Pipeline(name=name))
        pipeline = require_pipeline(transaction, name)
        pipeline.working_version += 1
        version = {
            "pipeline_id": pipeline.id,
            "number": pipeline.working_version,
            "definition": self.definition.stored(),
            "destination": destination.dataset if destination else None,
            "saved_by": transaction.actor,
        }
        transaction.connection().execute(_ADD_VERSION, version)
        revise(transaction, pipeline, f"saved Working version {pipeline.working_version}")
        return Saved(working_version=pipeline.working_version)

    def touches(self) -> Touched:
        return Touched(pipelines=[self.definition.name])


class SetEnabled(Effect, frozen=True):
    name: str
    enabled: bool

    def apply(self, transaction: Transaction) -> Done:
        pipeline = require_pipeline(transaction, self.name)
        if pipeline.enabled != self.enabled:
            pipeline.enabled = self.enabled
            revise(transaction, pipeline, "enabled it" if self.enabled else "disabled it")
            reset_schedule(transaction, pipeline, deployed_definition(transaction, pipeline))
            queued = runs_in(transaction, pipeline.id, RunState.QUEUED)
            cancel(transaction, queued, "The pipeline was disabled.")
        return Done()

    def touches(self) -> Touched:
        return Touched(pipelines=[self.name])


class Delete(Effect, frozen=True):
    name: str

    def apply(self, transaction: Transaction) -> Done:
        pipeline = require_pipeline(transaction, self.name)
        cancel(
            transaction, runs_in(transaction, pipeline.id, *UNFINISHED), "The pipeline was deleted."
        )
        disconnect(transaction, pipeline)
        forget_cursors(transaction, pipeline.id, keeping=())
        close_alert(transaction, AlertKind.FAILED_RUN, pipeline.name)
        pipeline.deleted_at, pipeline.next_run_at = now(), None
        revise(transaction, pipeline, "deleted it")
        return Done()

    def touches(self) -> Touched:
        return Touched(pipelines=[self.name])
