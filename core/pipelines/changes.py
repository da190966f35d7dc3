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
from core.pipelines.lookup import deployed_definition, find_pipeline, require_pipeline
from core.pipelines.rules import check_place_in_graph, moves_in_graph
from core.pipelines.triggers import reset_schedule
from core.runs.job import FirstRun
from core.runs.lifecycle import ReadyWrite, complete_at_once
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
    ready: ReadyWrite | None = None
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
        produced = pipeline.produces
        definition = _promote(transaction, pipeline)
        unfinished = runs_in(transaction, pipeline.id, *UNFINISHED)
        # A run for another destination, or with other values, would write the wrong rows.
        overtaken = [
            run
            for run in unfinished
            if produced != pipeline.produces
            or parse_values(run.run_values).keys() != definition.value_names
        ]
        cancel(transaction, overtaken, f"Version {pipeline.deployed_version} took its place.")
        run_id = None
        if pipeline.enabled:
            [run] = enqueue(transaction, pipeline.id, Trigger.SYSTEM, [self.run_values])
            run_id, run.trigger = run.id, Trigger.SYSTEM
            if self.ready and not unfinished:
                complete_at_once(transaction, run, pipeline, definition, self.ready)
            if not run.state.ended:
                run.first_run = self.first_run.model_dump(mode="json")
        return Deployed(
            deployed_version=pipeline.working_version,
            run_id=run_id,
            outdated_partitions=self.outdated_partitions,
            warnings=self.warnings + ([_cancelled(len(overtaken))] if overtaken else []),
        )

    def kept_files(self) -> list[str]:
        return self.first_run.kept_files() if self.first_run else []


def _cancelled(runs: int) -> Problem:
    return Problem(
        code="RUNS_CANCELLED",
        message=f"The deploy cancelled {counted(runs, 'run')} of the earlier version.",
        hint="Backfill what they would have written.",
    )


def _promote(transaction: Transaction, pipeline: Pipeline) -> Definition:
    version = transaction.get_one(PipelineVersion, (pipeline.id, pipeline.working_version))
    definition = load_definition(version.definition)
    deployed = deployed_definition(transaction, pipeline)
    if moves_in_graph(deployed, definition):
        check_place_in_graph(transaction, definition)
        _disconnect(transaction, pipeline)
        transaction.add_all(
            DeployedSource(pipeline_id=pipeline.id, dataset=name) for name in definition.datasets
        )
    if deployed and (deployed.incremental_datasets or definition.incremental_datasets):
        both = set(deployed.incremental_datasets) & set(definition.incremental_datasets)
        kept = both if pipeline.produces == version.destination else ()
        forget_cursors(transaction, pipeline.id, keeping=kept)
    version.deployed_at = now()
    pipeline.deployed_version, pipeline.produces = version.number, version.destination
    _revise(transaction, pipeline, f"deployed version {version.number}")
    reset_schedule(transaction, pipeline, definition)
    return definition


class SetEnabled(Effect, frozen=True):
    name: str
    enabled: bool

    def apply(self, transaction: Transaction) -> Done:
        pipeline = require_pipeline(transaction, self.name)
        if pipeline.enabled != self.enabled:
            pipeline.enabled = self.enabled
            _revise(transaction, pipeline, "enabled it" if self.enabled else "disabled it")
            reset_schedule(transaction, pipeline, deployed_definition(transaction, pipeline))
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
