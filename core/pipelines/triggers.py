"""Starting the runs that a write, or a schedule, calls for."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlalchemy import bindparam
from sqlmodel import Session, col, func, select

from core.catalog.database import Catalog, Transaction
from core.catalog.tables import (
    Dataset,
    DatasetFile,
    DeployedSource,
    Pipeline,
    PipelineVersion,
    Run,
    RunState,
    Trigger,
    now,
)
from core.datasets.lookup import require_dataset
from core.datasets.table import canonical, parse_values
from core.events import Topic
from core.pipelines.definition import Definition, Source, load_definition
from core.pipelines.lookup import deployed_definition
from core.pipelines.mapping import offered_names, partition_values, schedule_values
from core.runs.queue import enqueue
from core.sql.placeholders import Values

_MISSED_TIMES_RUN = 1000
_ENABLED_READERS = (
    select(Pipeline.id, PipelineVersion.definition)
    .join(DeployedSource)
    .join(PipelineVersion)
    .where(DeployedSource.dataset == bindparam("dataset"), col(Pipeline.enabled))
    .where(PipelineVersion.number == Pipeline.deployed_version)
)


def values_for_partitions(
    definition: Definition, source: Source, partitions: Iterable[str]
) -> list[str]:
    """One set of run values for each partition, cut down to those that the pipeline reads."""
    if not definition.value_names:
        return [canonical({})]
    given = (partition_values(source.run_mapping, parse_values(each)) for each in partitions)
    return list(dict.fromkeys(_used(definition, values) for values in given))


def unsupplied(definition: Definition, source: Source, partition_by: Iterable[str]) -> list[str]:
    return sorted(definition.value_names - offered_names(source.run_mapping, partition_by))


def start_triggered_runs(
    transaction: Transaction, dataset: Dataset, partitions: Sequence[str], cause: Run | None = None
) -> None:
    """A rebuild carries on downstream, where appending the rows again would double them."""
    rebuild, cascade = (cause.rebuild, cause.cascade) if cause else (False, False)
    for pipeline_id, stored in transaction.exec(
        _ENABLED_READERS, params={"dataset": dataset.name}
    ).all():
        definition = load_definition(stored)
        wanted = [
            values
            for source in definition.sources
            if source.dataset == dataset.name
            and (
                source.trigger_on_update or (cascade and _can_rebuild(definition, source, dataset))
            )
            for values in values_for_partitions(definition, source, partitions)
        ]
        if definition.wait_for_all_sources and wanted and not rebuild:
            wanted = _caught_up(transaction, pipeline_id, definition, dataset, wanted)
        enqueue(transaction, pipeline_id, Trigger.EVENT, wanted, rebuild=rebuild, cascade=cascade)


def _can_rebuild(definition: Definition, source: Source, dataset: Dataset) -> bool:
    return not definition.accumulates and not unsupplied(definition, source, dataset.partition_by)


def _caught_up(
    session: Session, pipeline_id: int, definition: Definition, written: Dataset, wanted: list[str]
) -> list[str]:
    """Every other source must hold the partition or, without run values, have been written."""
    for source in definition.sources:
        if not source.trigger_on_update or source.dataset == written.name:
            continue
        other = require_dataset(session, source.dataset)
        if definition.value_names:
            live = (DatasetFile.dataset_id == other.id, col(DatasetFile.removed_in).is_(None))
            partitions = session.exec(select(DatasetFile.partition).where(*live).distinct())
            held = set(values_for_partitions(definition, source, partitions))
            wanted = [values for values in wanted if values in held]
        elif not _written_since_last_run(session, pipeline_id, other):
            return []
    return wanted


def _written_since_last_run(session: Session, pipeline_id: int, source: Dataset) -> bool:
    counted = (RunState.DISPATCHED, RunState.RUNNING, RunState.COMPLETED)
    started_at = session.exec(
        select(Run.started_at)
        .where(Run.pipeline_id == pipeline_id, col(Run.state).in_(counted))
        .order_by(col(Run.id).desc())
        .limit(1)
    ).first()
    return started_at is None or source.updated_at > started_at


def reset_schedule(transaction: Transaction, pipeline: Pipeline) -> None:
    definition = deployed_definition(transaction, pipeline) if pipeline.enabled else None
    schedule = definition and definition.schedule
    pipeline.next_run_at = schedule.next_after(now()) if schedule else None
    if schedule:
        transaction.announce(Topic.TIMERS_CHANGED)


def start_scheduled_runs(catalog: Catalog, moment: datetime) -> datetime | None:
    """Queues what is due, times missed while the server was down too. Gives the next due time."""
    with catalog.write() as transaction:
        for pipeline in transaction.exec(
            select(Pipeline).where(col(Pipeline.next_run_at) <= moment)
        ).all():
            definition = deployed_definition(transaction, pipeline)
            assert definition is not None
            assert definition.schedule is not None
            assert pipeline.next_run_at is not None
            schedule, due = definition.schedule, pipeline.next_run_at
            wanted: list[str] = []
            while due <= moment and len(wanted) < _MISSED_TIMES_RUN:
                wanted.append(
                    _used(definition, schedule_values(schedule.run_mapping, schedule.local(due)))
                )
                due = schedule.next_after(due)
            enqueue(transaction, pipeline.id, Trigger.SCHEDULE, wanted)
            pipeline.next_run_at = schedule.next_after(moment)
        return transaction.exec(select(func.min(Pipeline.next_run_at))).one()


def _used(definition: Definition, values: Values) -> str:
    return canonical({name: values[name] for name in definition.value_names & values.keys()})
