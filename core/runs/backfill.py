"""Backfills: a pipeline run again for many partitions, in one step."""

import re
from collections import Counter
from collections.abc import Callable

from pydantic import BaseModel, Field
from sqlmodel import Session, col, select

from core.catalog.database import Transaction
from core.catalog.tables import Backfill, Pipeline, Run, RunState, Trigger
from core.datasets.lookup import find_dataset, require_datasets
from core.datasets.table import parse_values
from core.errors import InvalidArguments, LimitExceeded, Refusal, counted, listed
from core.names import Name, Strict
from core.operations.basis import on_pipeline
from core.operations.definition import Context, change, read
from core.operations.plan import Done, Effect, Plan, Preview
from core.pipelines.lookup import require_pipeline
from core.pipelines.outdated import outdated_parts
from core.pipelines.rules import runnable_definition
from core.pipelines.triggers import unsupplied, values_for_partitions
from core.runs.operations import Id
from core.runs.queue import cancel, enqueue
from core.sql.columns import INTEGERS, Column, find_column
from core.sql.placeholders import Value, as_text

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
        runs = enqueue(
            transaction,
            self.pipeline_id,
            Trigger.MANUAL,
            self.run_values,
            rebuild=True,
            cascade=self.downstream,
        )
        backfill = Backfill(pipeline_id=self.pipeline_id, run_ids=[run.id for run in runs])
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
            hint="`start_run` runs it once.",
        )
    table = context.workspace.snapshots.table(datasets[suppliers[0].dataset])
    keys = (column for column in table.columns if column.name in table.partition_by)
    key = find_column(
        keys, arguments.column or table.partition_by[0], "among the partition columns"
    )
    within = _range_test(key, arguments.start, arguments.end)
    values = {file.partition: parse_values(file.partition)[key.name] for file in table.files}
    chosen = [partition for partition, value in values.items() if within(value)]
    chosen.sort(key=lambda each: (value if isinstance(value := values[each], int) else 0, each))
    return _plan(pipeline, values_for_partitions(definition, suppliers[0], chosen), arguments)


def _range_test(key: Column, start: Value, end: Value) -> Callable[[Value], bool]:
    whole, dated = key.type in INTEGERS, key.type.startswith(("DATE", "TIMESTAMP"))
    pattern = r"-?\d+" if whole else r"\d{4}-\d\d-\d\d( [\d:.]+)?" if dated else r"(?s).*"
    bounds = [as_text(bound) for bound in (start, end) if bound is not None]
    if wrong := [bound for bound in bounds if not re.fullmatch(pattern, bound, re.ASCII)]:
        form = "whole numbers" if whole else "dates like 2026-10-03"
        raise InvalidArguments(f"`{key.name}` takes {form}, not {listed(wrong)}.")

    def compare(value: Value, bound: Value) -> int:
        text, limit = as_text(value), as_text(bound)
        if whole:
            return int(text) - int(limit)
        text = text[: len(limit)] if dated else text  # a day includes all of its times
        return (text > limit) - (text < limit)

    def within(value: Value) -> bool:
        if value is None:
            return not bounds
        return (start is None or compare(value, start) >= 0) and (
            end is None or compare(value, end) <= 0
        )

    return within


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
            hint="`start_backfill` runs it for a range of a source's partitions.",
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
        cancel(transaction, runs.all(), f"{transaction.actor} cancelled the backfill.")
        return Done()


@change(chat=False, agents=False)
def cancel_backfill(context: Context, arguments: BackfillId) -> Plan[CancelBackfill]:
    """Cancel the runs of a backfill that have not ended. What the others wrote stays."""
    preview = Preview(summary=f"Cancel backfill {arguments.id}")
    return Plan[CancelBackfill](preview=preview, effect=CancelBackfill(id=arguments.id))
