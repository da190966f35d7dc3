"""Starting the runs that a write, or a schedule, calls for."""

from collections.abc import Container, Iterable, Mapping, Sequence
from datetime import datetime

from sqlalchemy import bindparam
from sqlmodel import Session, col, func, select

from core.apps.queue import start_triggered_apps
from core.catalog.database import Catalog, Transaction
from core.catalog.tables import (
    Dataset,
    DatasetKind,
    DeployedSource,
    Pipeline,
    PipelineVersion,
    Run,
    RunState,
    Trigger,
    now,
)
from core.datasets.lookup import live_partitions, require_datasets
from core.datasets.partitions import as_partition_value
from core.datasets.table import canonical, parse_values
from core.events import Topic
from core.pipelines.definition import Definition, Source, load_definition
from core.pipelines.lookup import deployed_definition
from core.pipelines.mapping import mapped_columns, offered_names, partition_values, schedule_values
from core.runs.queue import ACTIVE, enqueue
from core.sql.placeholders import Value, Values

_MISSED_TIMES_RUN = 1000
_ENABLED_READERS = (
    select(Pipeline.id, PipelineVersion.definition)
    .join(DeployedSource)
    .join(PipelineVersion)
    .where(DeployedSource.dataset == bindparam("dataset"), col(Pipeline.enabled))
    .where(PipelineVersion.number == Pipeline.deployed_version)
)


def triggers(source: Source, dataset: Dataset) -> bool:
    return source.trigger_on_update and dataset.kind == DatasetKind.MATERIALIZED


def triggering(definition: Definition, sources: Mapping[str, Dataset]) -> list[Source]:
    return [each for each in definition.sources if triggers(each, sources[each.dataset])]


def values_for_partitions(
    definition: Definition, source: Source, partitions: Iterable[str]
) -> list[str]:
    """One set of run values for each partition, cut down to those that the pipeline reads."""
    if not definition.value_names:
        return [canonical({})]
    given = (partition_values(source.run_mapping, parse_values(each)) for each in partitions)
    return list(dict.fromkeys(_used(definition, values) for values in given))


def spelled_as_partitions(
    definition: Definition, sources: Mapping[str, Dataset], given: Values
) -> dict[str, Value]:
    """Values as a write to their partition would give them, so that `10` and `"10"` are one run."""
    values = dict(given)
    for source in reversed(definition.sources):  # where two sources disagree, the first decides
        dataset = sources[source.dataset]
        types = {column["name"]: column["type"] for column in dataset.columns}
        for name, column in mapped_columns(source.run_mapping, dataset.partition_by).items():
            if name in given:
                values[name] = as_partition_value(types[column], given[name])
    return values


def unsupplied(definition: Definition, source: Source, partition_by: Iterable[str]) -> list[str]:
    return sorted(definition.value_names - offered_names(source.run_mapping, partition_by))


def start_triggered_runs(
    transaction: Transaction,
    dataset: Dataset,
    partitions: Sequence[str],
    cause: Run | None = None,
    besides: Container[str] = (),
) -> None:
    """A rebuild carries on downstream, where appending the rows again would double them."""
    start_triggered_apps(transaction, dataset.name)
    rebuild, cascade = (cause.rebuild, cause.cascade) if cause else (False, False)
    for pipeline_id, stored in transaction.exec(
        _ENABLED_READERS, params={"dataset": dataset.name}
    ).all():
        definition = load_definition(stored)
        if definition.name in besides:
            continue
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
    datasets = require_datasets(session, definition.datasets)
    sources = triggering(definition, datasets)
    others = [(each, datasets[each.dataset]) for each in sources if each.dataset != written.name]
    if not definition.value_names:
        waiting = not all(_written_since_last_run(session, pipeline_id, each) for _, each in others)
        return [] if waiting else wanted

    def held(source: Source, dataset: Dataset) -> set[str]:
        return set(values_for_partitions(definition, source, live_partitions(session, dataset)))

    # Nothing will ever catch up with a partition that this write emptied.
    arrived = set().union(
        *(held(each, written) for each in sources if each.dataset == written.name)
    )
    awaited = set().union(*(arrived - held(*other) for other in others))
    return [values for values in wanted if values not in awaited]


def _written_since_last_run(session: Session, pipeline_id: int, source: Dataset) -> bool:
    started_at = session.exec(
        select(Run.started_at)
        .where(Run.pipeline_id == pipeline_id, col(Run.state).in_((*ACTIVE, RunState.COMPLETED)))
        .order_by(col(Run.id).desc())
        .limit(1)
    ).first()
    return started_at is None or source.updated_at > started_at


def reset_schedule(
    transaction: Transaction, pipeline: Pipeline, deployed: Definition | None
) -> None:
    schedule = deployed.schedule if deployed and pipeline.enabled else None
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
            sources = require_datasets(transaction, definition.datasets)
            while due <= moment and len(wanted) < _MISSED_TIMES_RUN:
                values = schedule_values(schedule.run_mapping, schedule.local(due))
                wanted.append(_used(definition, spelled_as_partitions(definition, sources, values)))
                due = schedule.next_after(due)
            enqueue(transaction, pipeline.id, Trigger.SCHEDULE, wanted)
            pipeline.next_run_at = schedule.next_after(moment)
        return transaction.exec(select(func.min(Pipeline.next_run_at))).one()


def _used(definition: Definition, values: Values) -> str:
    return canonical({name: values[name] for name in definition.value_names & values.keys()})
