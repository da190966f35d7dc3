"""Backfills: a pipeline run again for many partitions, in one step."""

from collections import Counter
from contextlib import suppress
from datetime import datetime, time
from typing import Any

from pydantic import BaseModel, Field
from sqlmodel import Session, col, select

from core.catalog.database import Transaction
from core.catalog.tables import Backfill, Pipeline, Run, RunState, Trigger
from core.datasets.lookup import find_dataset, require_datasets
from core.datasets.partitions import ordered
from core.datasets.table import parse_values
from core.errors import InvalidArguments, LimitExceeded, Refusal, counted
from core.names import Name, Strict
from core.operations.basis import on_pipeline
from core.operations.definition import Context, change, read
from core.operations.plan import Done, Effect, Plan, Preview
from core.pipelines.lookup import require_pipeline
from core.pipelines.outdated import outdated_parts
from core.pipelines.rules import runnable_definition
from core.pipelines.triggers import unsupplied, values_for_partitions
from core.runs.job import require_rebuildable
from core.runs.operations import Id
from core.runs.queue import cancel, enqueue
from core.sql.columns import Column, find_column
from core.sql.placeholders import as_text

MAX_BACKFILL_RUNS = 20_000


class NothingToBackfill(Refusal):
    """No partition calls for a run."""


class BackfillNotFound(Refusal):
    """No backfill has that id."""

    status = 404


class BackfillStarted(BaseModel):
    backfill_id: int
    run_ids: list[int]


class StartBackfill(Effect, frozen=True):
    pipeline_id: int
    run_values: list[str]
    downstream: bool

    def apply(self, transaction: Transaction) -> BackfillStarted:
        run_ids = enqueue(
            transaction,
            self.pipeline_id,
            Trigger.MANUAL,
            self.run_values,
            rebuild=True,
            cascade=self.downstream,
            backfill=True,
        )
        backfill = Backfill(pipeline_id=self.pipeline_id, run_ids=run_ids)
        transaction.add(backfill)
        transaction.flush()
        return BackfillStarted(backfill_id=backfill.id, run_ids=backfill.run_ids)


class Rebuild(Strict):
    pipeline: Name
    downstream: bool = Field(
        True, description="Also rebuild downstream pipelines whose Trigger on update is off."
    )


class Range(Rebuild):
    start: str | int | None = Field(
        None, description="The first partition value, if not the oldest."
    )
    end: str | int | None = Field(None, description="The last partition value, which is included.")
    source: Name | None = Field(None, description="By default, the first that supplies the values.")
    column: str | None = Field(None, description="By default, the first partition column.")
    downstream: bool = Field(False, description=Rebuild.model_fields["downstream"].description)


@change(chat=False, agents=False)
def start_backfill(context: Context, arguments: Range) -> Plan[StartBackfill]:
    """Run the Deployed version once for each partition of a source in a range, oldest first. An
    append replaces what it wrote for those values before."""
    with context.workspace.catalog.read() as session:
        pipeline = require_pipeline(session, arguments.pipeline)
        definition = runnable_definition(session, pipeline)
        datasets = require_datasets(session, definition.datasets)
        destination = find_dataset(session, str(pipeline.produces))
    suppliers = [
        source
        for source in definition.sources
        if arguments.source in (None, source.table_name, source.dataset)
        and (partition_by := datasets[source.dataset].partition_by)
        and not unsupplied(definition, source, partition_by)
    ]
    if not suppliers or not definition.value_names:
        raise NothingToBackfill(
            f"`{pipeline.name}` takes no run values from the partitions of "
            f"{f'`{arguments.source}`' if arguments.source else 'a source'}.",
            hint="Run it once instead.",
        )
    table = context.workspace.snapshots.table(datasets[suppliers[0].dataset])
    keys = (column for column in table.columns if column.name in table.partition_by)
    key = find_column(
        keys, arguments.column or table.partition_by[0], "among the partition columns"
    )
    chosen = _within(key, {file.partition for file in table.files}, arguments)
    if destination and definition.destination and definition.destination.mode == "append":
        require_rebuildable(
            pipeline.name,
            definition.value_names,
            context.workspace.snapshots.table(destination).files,
        )
    return _plan(pipeline, values_for_partitions(definition, suppliers[0], chosen), arguments)


def _within(key: Column, partitions: set[str], wanted: Range) -> list[str]:
    """The partitions in the range, in order. NULL, and the like, are in no range with an end."""
    try:
        start, end = (
            None if each is None else ordered(key.type, str(each))
            for each in (wanted.start, wanted.end)
        )
    except ValueError as error:
        raise InvalidArguments(f"A bound on `{key.name}` must be {error}.") from error
    if isinstance(end, datetime) and ":" not in str(wanted.end):
        end = datetime.combine(end, time.max)  # a day includes all of its times
    places: dict[str, Any] = {}
    for partition in sorted(partitions):
        if (value := parse_values(partition)[key.name]) is not None:
            with suppress(ValueError):
                places[partition] = ordered(key.type, as_text(value))
    chosen = [
        each
        for each, at in places.items()
        if (start is None or at >= start) and (end is None or at <= end)
    ]
    unplaced = sorted(partitions - places.keys()) if start is None and end is None else []
    return sorted(chosen, key=places.__getitem__) + unplaced


@change(chat=False, agents=False)
def rebuild_outdated(context: Context, arguments: Rebuild) -> Plan[StartBackfill]:
    """Run the Deployed version for each partition that still holds an earlier version's logic."""
    with context.workspace.catalog.read() as session:
        pipeline = require_pipeline(session, arguments.pipeline)
        definition = runnable_definition(session, pipeline)
        destination = find_dataset(session, str(pipeline.produces))
    table = destination and context.workspace.snapshots.table(destination)
    parts = outdated_parts(definition, table) if table else {}
    values = sorted({each for options in parts.values() for each in options if each})
    if parts and not values:
        raise NothingToBackfill(
            "The outdated rows were written with run values that this version does not take.",
            hint="With an overwrite or an upsert, a backfill can run a range of partitions.",
        )
    return _plan(pipeline, values, arguments)


def _plan(pipeline: Pipeline, values: list[str], arguments: Rebuild) -> Plan[StartBackfill]:
    if not values:
        raise NothingToBackfill
    if len(values) > MAX_BACKFILL_RUNS:
        raise LimitExceeded(f"A backfill may have up to {MAX_BACKFILL_RUNS:,} runs.")
    return Plan[StartBackfill](
        preview=Preview(summary=f"Backfill `{pipeline.name}` with {counted(len(values), 'run')}"),
        basis=[on_pipeline(pipeline)],
        effect=StartBackfill(
            pipeline_id=pipeline.id, run_values=values, downstream=arguments.downstream
        ),
    )


class BackfillId(Strict):
    id: Id


class Progress(BaseModel):
    id: int
    total: int
    ended: int
    states: dict[RunState, int]


def _run_ids(session: Session, backfill_id: int) -> list[int]:
    if backfill := session.get(Backfill, backfill_id):
        return backfill.run_ids
    raise BackfillNotFound


@read(chat=False, agents=True)
def get_backfill(context: Context, arguments: BackfillId) -> Progress:
    """How far a backfill has come."""
    with context.workspace.catalog.read() as session:
        run_ids = _run_ids(session, arguments.id)
        found = session.exec(select(Run.state).where(col(Run.id).in_(run_ids)))
        states = Counter(map(RunState, found))
    ended = sum(count for state, count in states.items() if state.ended)
    return Progress(id=arguments.id, total=len(run_ids), ended=ended, states=states)


class CancelBackfill(Effect, frozen=True):
    id: int

    def apply(self, transaction: Transaction) -> Done:
        runs = transaction.exec(select(Run).where(col(Run.id).in_(_run_ids(transaction, self.id))))
        ours = [run for run in runs if run.backfill_only]
        cancel(transaction, ours, f"{transaction.actor} cancelled the backfill.")
        return Done()


@change(chat=False, agents=False)
def cancel_backfill(context: Context, arguments: BackfillId) -> Plan[CancelBackfill]:
    """Cancel the runs of a backfill that have not ended, except those that a write or a person
    has also asked for."""
    preview = Preview(summary=f"Cancel backfill {arguments.id}")
    return Plan[CancelBackfill](preview=preview, effect=CancelBackfill(id=arguments.id))
