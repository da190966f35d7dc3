"""Changing which version of a pipeline is the Deployed one, and so its place in the graph."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, update
from sqlmodel import col, delete

from core.catalog.database import Transaction
from core.catalog.tables import DeployedSource, Pipeline, PipelineVersion, Run, now
from core.datasets.table import parse_values
from core.pipelines.cursors import forget_cursors
from core.pipelines.definition import Definition, load_definition
from core.pipelines.lookup import deployed_definition
from core.pipelines.rules import check_places_in_graph, moves_in_graph, require_destination
from core.pipelines.triggers import reset_schedule
from core.runs.queue import UNFINISHED, cancel, runs_in
from core.runs.waits import forget_waits

_MARK_DEPLOYED = (
    update(PipelineVersion)
    .where(col(PipelineVersion.pipeline_id) == bindparam("pipeline"))
    .where(col(PipelineVersion.number) == bindparam("version"))
    .returning(col(PipelineVersion.definition))
)


class Activated(NamedTuple):
    definition: Definition | None
    unfinished: list[Run]  # the runs that it had, the cancelled ones too
    cancelled: int


def activate(
    transaction: Transaction, wanted: Sequence[tuple[Pipeline, int | None]]
) -> dict[str, Activated]:
    """Deploys each pipeline's version of that number, or with None undeploys it. No run starts."""
    after = {
        each.name: _mark_deployed(transaction, each, number) if number else None
        for each, number in wanted
    }
    before = {each.name: deployed_definition(transaction, each) for each, _ in wanted}
    moved = [each for each, _ in wanted if moves_in_graph(before[each.name], after[each.name])]
    if moved:
        _reconnect(transaction, moved, after)
    activated = {}
    for pipeline, number in wanted:
        old, new = before[pipeline.name], after[pipeline.name]
        _keep_cursors_that_hold(transaction, pipeline, old, new)
        pipeline.deployed_version = number
        revise(transaction, pipeline, f"deployed version {number}" if number else "undeployed it")
        reset_schedule(transaction, pipeline, new)
        unfinished = runs_in(transaction, pipeline.id, *UNFINISHED) if old else []
        forget_waits(transaction, unfinished)
        overtaken = [
            run
            for run in unfinished
            if not (old and new and takes_over_runs(old, new))
            or parse_values(run.run_values).keys() != new.value_names
        ]
        reason = f"Version {number} took its place." if number else "The deploy was undone."
        cancel(transaction, overtaken, reason)
        activated[pipeline.name] = Activated(new, unfinished, len(overtaken))
    return activated


def takes_over_runs(old: Definition, new: Definition) -> bool:
    """A run for another destination, or with other values, would write the wrong rows."""
    return _target(old) == _target(new) and old.value_names == new.value_names


def disconnect(transaction: Transaction, pipeline: Pipeline) -> None:
    pipeline.produces = None
    transaction.exec(delete(DeployedSource).where(col(DeployedSource.pipeline_id) == pipeline.id))


def revise(transaction: Transaction, pipeline: Pipeline, what: str) -> None:
    pipeline.revision += 1
    pipeline.last_change = f"{transaction.actor} {what}"


def _mark_deployed(transaction: Transaction, pipeline: Pipeline, number: int) -> Definition:
    values = {"pipeline": pipeline.id, "version": number, "deployed_at": now()}
    return load_definition(transaction.connection().execute(_MARK_DEPLOYED, values).scalar_one())


def _reconnect(
    transaction: Transaction, moved: Sequence[Pipeline], after: dict[str, Definition | None]
) -> None:
    check_places_in_graph(transaction, {each.name: after[each.name] for each in moved})
    for pipeline in moved:
        disconnect(transaction, pipeline)
    for pipeline in moved:
        if definition := after[pipeline.name]:
            pipeline.produces = _target(definition)
            transaction.add_all(
                DeployedSource(pipeline_id=pipeline.id, dataset=name)
                for name in definition.datasets
            )


def _keep_cursors_that_hold(
    transaction: Transaction, pipeline: Pipeline, old: Definition | None, new: Definition | None
) -> None:
    if old and (old.incremental_datasets or (new and new.incremental_datasets)):
        read_on = new.incremental_datasets if new and _target(new) == _target(old) else ()
        forget_cursors(transaction, pipeline.id, set(read_on) & set(old.incremental_datasets))


def _target(definition: Definition) -> str:
    return require_destination(definition).dataset
