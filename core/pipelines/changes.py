"""The effects that change a pipeline. Each moves its revision."""

from pydantic import BaseModel
from sqlmodel import col, delete

from core.alerts.log import AlertKind, close_alert
from core.catalog.database import Transaction
from core.catalog.tables import DeployedSource, Pipeline, PipelineVersion, RunState, Trigger, now
from core.datasets.table import parse_values
from core.errors import NameTaken, Problem, counted
from core.operations.plan import Done, Effect
from core.pipelines.cursors import forget_cursors
from core.pipelines.definition import Definition, load_definition
from core.pipelines.lookup import find_pipeline, require_pipeline
from core.pipelines.rules import check_place_in_graph
from core.pipelines.triggers import reset_schedule
from core.runs.job import FirstRun
from core.runs.queue import UNFINISHED, cancel, enqueue, runs_in


class Saved(BaseModel):
    working_version: int


class Deployed(BaseModel):
    deployed_version: int
    run_id: int | None = None
    outdated_partitions: int = 0
    warnings: list[Problem] = []


def require_free_name(existing: Pipeline | None) -> None:
    if existing:
        raise NameTaken(
            f"There is already a pipeline `{existing.name}`.",
            hint="Update that one, or choose another name.",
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
        version = PipelineVersion(
            pipeline_id=pipeline.id,
            number=pipeline.working_version,
            definition=self.definition.stored(),
            destination=destination.dataset if destination else None,
            saved_by=transaction.actor,
        )
        transaction.add(version)
        _revise(transaction, pipeline, f"saved Working version {version.number}")
        return Saved(working_version=version.number)


class Deploy(Effect, frozen=True):
    """Makes the Working version the Deployed one. With no `first_run`, the two are the same."""

    name: str
    save_first: Save | None = None
    first_run: FirstRun | None = None
    run_values: str = "{}"
    outdated_partitions: int = 0
    warnings: list[Problem] = []

    def apply(self, transaction: Transaction) -> Deployed:
        if self.save_first:
            self.save_first.apply(transaction)
        pipeline = require_pipeline(transaction, self.name)
        if self.first_run is None:
            assert pipeline.deployed_version is not None
            return Deployed(deployed_version=pipeline.deployed_version)
        warnings = list(self.warnings)
        if cancelled := _promote(transaction, pipeline):
            message = f"The deploy cancelled {counted(cancelled, 'run')} of the earlier version."
            hint = "Backfill what they would have written."
            warnings.append(Problem(code="RUNS_CANCELLED", message=message, hint=hint))
        run_id = None
        if pipeline.enabled:
            [run] = enqueue(transaction, pipeline.id, Trigger.SYSTEM, [self.run_values])
            run.trigger, run.first_run = Trigger.SYSTEM, self.first_run.model_dump(mode="json")
            run_id = run.id
        return Deployed(
            deployed_version=pipeline.working_version,
            run_id=run_id,
            outdated_partitions=self.outdated_partitions,
            warnings=warnings,
        )

    def kept_files(self) -> list[str]:
        return self.first_run.kept_files() if self.first_run else []


def _promote(transaction: Transaction, pipeline: Pipeline) -> int:
    """Gives the number of runs that it had to cancel."""
    version = transaction.get_one(PipelineVersion, (pipeline.id, pipeline.working_version))
    definition = load_definition(version.definition)
    check_place_in_graph(transaction, definition)
    same_destination = pipeline.produces == version.destination
    overtaken = []
    if pipeline.deployed_version:
        # A run for another destination, or with other values, would write the wrong rows.
        overtaken = [
            run
            for run in runs_in(transaction, pipeline.id, *UNFINISHED)
            if not same_destination or parse_values(run.run_values).keys() != definition.value_names
        ]
        cancel(transaction, overtaken, f"Version {version.number} was deployed in its place.")
        _disconnect(transaction, pipeline)
        incremental = (source.dataset for source in definition.sources if source.only_new_rows)
        forget_cursors(transaction, pipeline.id, keeping=incremental if same_destination else ())
    transaction.add_all(
        DeployedSource(pipeline_id=pipeline.id, dataset=name) for name in definition.datasets
    )
    version.deployed_at = now()
    pipeline.deployed_version, pipeline.produces = version.number, version.destination
    _revise(transaction, pipeline, f"deployed version {version.number}")
    reset_schedule(transaction, pipeline)
    return len(overtaken)


class SetEnabled(Effect, frozen=True):
    name: str
    enabled: bool

    def apply(self, transaction: Transaction) -> Done:
        pipeline = require_pipeline(transaction, self.name)
        if pipeline.enabled != self.enabled:
            pipeline.enabled = self.enabled
            _revise(transaction, pipeline, "enabled it" if self.enabled else "disabled it")
            reset_schedule(transaction, pipeline)
            queued = runs_in(transaction, pipeline.id, RunState.QUEUED)
            cancel(transaction, queued, "The pipeline was disabled.")
        return Done()


class Delete(Effect, frozen=True):
    name: str

    def apply(self, transaction: Transaction) -> Done:
        pipeline = require_pipeline(transaction, self.name)
        cancel(
            transaction, runs_in(transaction, pipeline.id, *UNFINISHED), "The pipeline was deleted."
        )
        _disconnect(transaction, pipeline)
        forget_cursors(transaction, pipeline.id, keeping=())
        close_alert(transaction, AlertKind.FAILED_RUN, pipeline.name)
        pipeline.deleted_at, pipeline.produces, pipeline.next_run_at = now(), None, None
        _revise(transaction, pipeline, "deleted it")
        return Done()


def _disconnect(transaction: Transaction, pipeline: Pipeline) -> None:
    transaction.exec(delete(DeployedSource).where(col(DeployedSource.pipeline_id) == pipeline.id))


def _revise(transaction: Transaction, pipeline: Pipeline, what: str) -> None:
    pipeline.revision += 1
    pipeline.last_change = f"{transaction.actor} {what}"
