"""Applying a deploy: all definitions at once, and then their first runs in order."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from core.catalog.database import Transaction
from core.catalog.tables import Run, RunState, Trigger
from core.errors import Problem, counted
from core.operations.plan import Effect, Touched
from core.pipelines.activation import Activated, activate
from core.pipelines.changes import Save
from core.pipelines.lookup import require_pipeline
from core.runs.job import FirstRun
from core.runs.lifecycle import ReadyWrite, complete_at_once
from core.runs.queue import enqueue, hand_over, stored_run
from core.runs.waits import wait_for


class Deployed(BaseModel):
    deployed_version: int
    run_id: int | None = None
    run_state: RunState | None = Field(None, description="If Completed, there is no need to wait.")
    outdated_partitions: int = 0
    warnings: list[Problem] = []


class Deploy(Effect, frozen=True):
    """Makes the Working version the Deployed one. With no `first_run`, the two are the same."""

    name: str
    save_first: Save | None = None
    first_run: FirstRun | None = None
    ready: ReadyWrite | None = None
    run_values: str = "{}"
    outdated_partitions: int = 0
    warnings: list[Problem] = []
    destination: str | None = None
    awaits: list[str] = []  # the pipelines, deployed with this one, whose results it reads
    may_reshape: bool = False
    rebuild: bool = False

    def apply(self, transaction: Transaction) -> Deployed:
        return _deploy(transaction, [self])[self.name]

    def kept_files(self) -> list[str]:
        return self.first_run.kept_files() if self.first_run else []

    def touches(self) -> Touched:
        return Touched(pipelines=[self.name], datasets=[*filter(None, [self.destination])])


class DeployedTogether(BaseModel):
    run_ids: list[int]
    pipelines: dict[str, Deployed]


class DeployTogether(Effect, frozen=True):
    steps: list[Deploy]  # each comes after those that it awaits

    def apply(self, transaction: Transaction) -> DeployedTogether:
        deployed = _deploy(transaction, self.steps)
        run_ids = [each.run_id for each in deployed.values() if each.run_id]
        return DeployedTogether(run_ids=run_ids, pipelines=deployed)

    def changes_anything(self) -> bool:
        return bool(self.steps)

    def kept_files(self) -> list[str]:
        return [name for step in self.steps for name in step.kept_files()]

    def touches(self) -> Touched:
        return Touched(
            pipelines=[step.name for step in self.steps],
            datasets=[step.destination for step in self.steps if step.destination],
        )


def _deploy(transaction: Transaction, steps: Sequence[Deploy]) -> dict[str, Deployed]:
    for step in steps:
        if step.save_first:
            step.save_first.apply(transaction)
    pipelines = {step.name: require_pipeline(transaction, step.name) for step in steps}
    running = [step for step in steps if step.first_run]
    activated = activate(
        transaction, [(each := pipelines[step.name], each.working_version) for step in running]
    )
    runs = start_first_runs(transaction, running, activated)
    return {
        step.name: Deployed(
            deployed_version=pipelines[step.name].deployed_version,
            run_id=run.id if (run := runs.get(step.name)) else None,
            run_state=run.state if run else None,
            outdated_partitions=step.outdated_partitions,
            warnings=step.warnings + _cancelled(activated.get(step.name)),
        )
        for step in steps
    }


def start_first_runs(
    transaction: Transaction, steps: Sequence[Deploy], activated: dict[str, Activated]
) -> dict[str, Run]:
    """All are queued before any is published, so that a trigger finds them and adds no second."""
    runs: dict[str, Run] = {}
    ready = set()
    for step in steps:
        pipeline = require_pipeline(transaction, step.name)
        definition, unfinished, _ = activated[step.name]
        if pipeline.enabled and definition:
            [run_id] = enqueue(
                transaction, pipeline.id, Trigger.SYSTEM, [step.run_values], rebuild=step.rebuild
            )
            run = runs[step.name] = stored_run(transaction, run_id)
            run.trigger = Trigger.SYSTEM
            if step.ready and not unfinished and step.ready.holds(transaction, definition):
                ready.add(step.name)
        pipeline.may_reshape = step.may_reshape
    for step in (step for step in steps if step.name in runs):
        pipeline, run = require_pipeline(transaction, step.name), runs[step.name]
        definition = activated[step.name].definition
        awaited = [runs[name] for name in step.awaits if not runs[name].state.ended]
        if step.name in ready and step.ready and definition and not awaited:
            pipeline.may_reshape = False
            complete_at_once(transaction, run, pipeline, definition, step.ready.write)
            if step.awaits:  # their writes may have queued more runs of this one
                hand_over(transaction, pipeline.id)
        else:
            run.first_run = (step.first_run or FirstRun()).model_dump(mode="json")
            wait_for(transaction, run, awaited)
    return runs


def _cancelled(activated: Activated | None) -> list[Problem]:
    if not (activated and activated.cancelled):
        return []
    message = f"The deploy cancelled {counted(activated.cancelled, 'run')} of the earlier version."
    hint = "Backfill what they would have written."
    return [Problem(code="RUNS_CANCELLED", message=message, hint=hint)]
