"""What must hold before a pipeline is deployed, or run."""

from collections.abc import Mapping

from sqlmodel import Session

from core.catalog.tables import Dataset, DatasetKind, Pipeline
from core.errors import Refusal, listed
from core.pipelines.definition import Definition, Destination, Source
from core.pipelines.graph import (
    DatasetHasProducer,
    DatasetNotMaterialized,
    Edge,
    PipelineCycle,
    cycle_through,
    edges,
    feeders_of,
    require_no_publisher,
    require_writable,
)
from core.pipelines.lookup import deployed_definition, working_definition
from core.pipelines.mapping import offered_names
from core.pipelines.program import STAND_IN, compile_without_values
from core.pipelines.triggers import triggering, triggers, unsupplied


class NoDestination(Refusal):
    """Add a destination before running this pipeline"""

    status = 409


class PipelineDisabled(Refusal):
    """Enable this pipeline before running it"""

    status = 409


class NotDeployed(Refusal):
    """Deploy this pipeline before running it"""

    status = 409


class UnsatisfiedRunContext(Refusal):
    """A triggering source, or the schedule, cannot supply a `run.*` value that is used."""


class UpsertNeedsKey(Refusal):
    """An upsert needs `keys`: the columns that identify a row."""


class AppendWouldDuplicate(Refusal):
    """Each trigger would append the whole of a growing source again."""


class OverwriteWouldLoseRows(Refusal):
    """An overwrite would replace earlier rows with only the new ones."""


def runnable_definition(session: Session, pipeline: Pipeline) -> Definition:
    definition = deployed_definition(session, pipeline) or working_definition(session, pipeline)
    require_runnable(pipeline, definition)
    return definition


def require_runnable(pipeline: Pipeline, definition: Definition) -> None:
    """The definition is the Deployed one, or else the Working one."""
    if not definition.destination:
        raise NoDestination
    if not pipeline.enabled:
        raise PipelineDisabled
    if not pipeline.deployed_version:
        raise NotDeployed


def require_destination(definition: Definition) -> Destination:
    if not definition.destination:
        raise NoDestination("Add a destination before deploying this pipeline.")
    return definition.destination


def moves_in_graph(deployed: Definition | None, definition: Definition | None) -> bool:
    def place(each: Definition | None) -> tuple[set[str], str] | None:
        return (set(each.datasets), require_destination(each).dataset) if each else None

    return place(deployed) != place(definition)


def check_places_in_graph(session: Session, changed: Mapping[str, Definition | None]) -> None:
    """All are judged together, so that two pipelines can trade places."""
    graph = edges(session, changed)
    producers: dict[str, str] = {}
    for definition in filter(None, changed.values()):
        target = require_destination(definition).dataset
        require_no_publisher(session, target, or_reserved=True)
        if cycle := cycle_through(graph, Edge("", definition.name, target)):
            raise PipelineCycle(cycle)
        require_writable(session, target, besides=changed)
        if feeders := feeders_of(session, target):
            raise DatasetHasProducer(
                f"`{target}` is loaded by {listed(feeders)}.", hint="Write to another dataset."
            )
        if (other := producers.setdefault(target, definition.name)) != definition.name:
            raise DatasetHasProducer(f"`{other}` and `{definition.name}` both write `{target}`.")


def source_problem(definition: Definition, source: Source, dataset: Dataset) -> Refusal | None:
    """Why a source shows WARN. A cursor also needs the values, to know which rows a run took."""
    missing = unsupplied(definition, source, dataset.partition_by)
    if not missing or not (triggers(source, dataset) or source.only_new_rows):
        return None
    offered = sorted(offered_names(source.run_mapping, dataset.partition_by))
    switch = "only_new_rows" if source.only_new_rows else "trigger_on_update"
    return UnsatisfiedRunContext(
        f"Source `{source.table_name}` cannot satisfy run context: {_missing(missing)}",
        hint=f"It supplies {listed(offered) if offered else 'no values'}. "
        f"Change its `run_mapping`, or turn off its `{switch}`.",
    )


def check_triggers(definition: Definition, sources: Mapping[str, Dataset]) -> None:
    """Every run that starts by itself must get its values, and leave the destination right."""
    destination = require_destination(definition)
    if destination.mode == "upsert" and not destination.keys:
        raise UpsertNeedsKey
    for source in definition.sources:
        dataset = sources[source.dataset]
        if source.only_new_rows and dataset.kind != DatasetKind.MATERIALIZED:
            raise DatasetNotMaterialized(
                f"`{dataset.name}` is {dataset.kind}, so nothing tells which of its rows are new.",
                hint="Turn off `only_new_rows`, or load its files with a file processor.",
            )
        if problem := source_problem(definition, source, dataset):
            raise problem
        if source.only_new_rows and destination.mode == "overwrite":
            raise OverwriteWouldLoseRows(
                f"`{source.table_name}` gives only its new rows, so each overwrite would lose the "
                "earlier ones.",
                hint="Use the mode `append` or `upsert`, or turn off `only_new_rows`.",
            )
    schedule = definition.schedule
    if schedule and (missing := sorted(definition.value_names - schedule.run_mapping.keys())):
        raise UnsatisfiedRunContext(
            f"The schedule cannot satisfy run context: {_missing(missing)}",
            hint=f'Give it a `run_mapping`, such as {{"{missing[0]}": "{{{{ schedule.date }}}}"}}.',
        )
    if destination.mode == "append":
        _check_append(definition, sources)


def _check_append(definition: Definition, sources: Mapping[str, Dataset]) -> None:
    whole = [each for each in triggering(definition, sources) if not each.only_new_rows]
    if not whole:
        return
    stages = compile_without_values(definition).values()
    constants = (
        text for each in stages for text in each.filter_constants + each.parameter_constants
    )
    if not any(STAND_IN in text for text in constants):
        raise AppendWouldDuplicate(
            f"Every write to {listed((each.dataset for each in whole), 'or')} would read all of it "
            "again and append duplicates.",
            hint="Set `only_new_rows` on the source, filter on a run value such as {{ run.dt }}, "
            "use the mode `upsert` or `overwrite`, or turn off `trigger_on_update`.",
        )


def _missing(names: list[str]) -> str:
    return f"missing required values: {', '.join(f'run.{name}' for name in names)}"
