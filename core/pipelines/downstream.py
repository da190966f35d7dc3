"""What depends on the datasets that a change writes, and which of it would stop working."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from core.apps.inputs import bind_problem
from core.apps.lookup import definition_of, require_app
from core.datasets.lookup import find_dataset, layout_of
from core.datasets.schema import fit
from core.datasets.store import partitioned
from core.datasets.table import Table, Write
from core.errors import Problem, Refusal, listed
from core.operations.plan import Breakage
from core.pipelines.checks import check_result
from core.pipelines.cursors import SourceNotAppendOnly
from core.pipelines.definition import Definition
from core.pipelines.dry_run import bind_destination
from core.pipelines.graph import edges, names_after, reachable, upstream_first
from core.pipelines.lookup import deployed_definition, find_pipeline, last_run_values
from core.pipelines.program import Program, compile_stages
from core.pipelines.rules import UnsatisfiedRunContext, require_destination
from core.pipelines.triggers import unsupplied
from core.restricted.access import is_readable
from core.restricted.outsiders import NOT_SHOWN
from core.restricted.withholding import Watch, notice
from core.sql.columns import typed
from core.sql.errors import Cancelled
from core.sql.placeholders import Values
from core.sql.templates import condition_with
from core.workspace import Workspace


class Downstream(NamedTuple):
    names: list[str]
    breaks: list[Breakage]

    @property
    def warnings(self) -> list[Problem]:
        if not self.breaks:
            return []
        message = f"This breaks {listed(each.pipeline for each in self.breaks)}."
        hint = (
            "Change them in the same step: on one card (`deploy_changes`), or with "
            "`sluicegate deploy --changed`."
        )
        if all(each.reason.code == SourceNotAppendOnly.code() for each in self.breaks):
            hint = self.breaks[0].reason.hint or hint
        return [Problem(code="BREAKS_DOWNSTREAM", message=message, hint=hint)]


def look_downstream(
    workspace: Workspace,
    writes: Mapping[str, Write | None],
    changed: Mapping[str, Definition | None] | None = None,
    *,
    untried: Collection[Definition] = (),
    may_reshape: bool = False,
) -> Downstream:
    """`writes` is by dataset, with None for one that stays as it is. `changed` is the pipelines
    that the change itself deploys, which are not judged again, unless they are `untried`."""
    changed = changed or {}
    returning = {require_destination(each).dataset: each.name for each in untried}
    # No row is read, so what lies downstream does not make the change itself a restricted one.
    with Watch(), workspace.catalog.read() as session:
        graph = edges(session, changed)
        after = reachable(graph, *writes, *returning)
        producers = {edge.destination: edge.pipeline for edge in after if not edge.is_app}
        readers: list[tuple[Definition, Values]] = []
        for name in upstream_first(after, producers | returning):
            pipeline, definition = find_pipeline(session, name), changed.get(name)
            if pipeline and name not in changed:
                definition = deployed_definition(session, pipeline)
            if definition and (name not in changed or definition in untried):
                wanted = definition.value_names
                last = last_run_values(session, pipeline, wanted) if pipeline else {}
                readers.append((definition, last))
        apps = [
            definition_of(require_app(session, name))
            for name in dict.fromkeys(edge.pipeline for edge in after if edge.is_app)
        ]
        names = {edge.destination for edge in after}.union(
            returning, *(each.datasets for each in apps), *(each.datasets for each, _ in readers)
        )
        datasets = {name: each for name in names if (each := find_dataset(session, name))}
        before = {name: layout_of(each) for name, each in datasets.items()}
    made = {name: write for name, write in writes.items() if write}
    layouts = before | {name: write.added.holding([]) for name, write in made.items()}
    breaks = []
    for definition, values in readers:
        read = definition.datasets
        outcome: Table | Refusal | None = None
        if definition in untried:
            if layouts.keys() >= set(read) and values.keys() >= definition.value_names:
                outcome = _bind(workspace, definition, values, layouts, may_reshape)
        elif not (outcome := _cut_off(definition, made)) and any(
            layouts.get(each) != before.get(each) for each in read
        ):
            # One that does not bind today either is not broken by this change.
            today = before.keys() >= set(read) and _bind(workspace, definition, values, before)
            if isinstance(today, Table):
                outcome = _bind(workspace, definition, values, layouts)
        if isinstance(outcome, Refusal):
            reason = outcome.problem
            for name in datasets.keys() & read if values else ():
                notice(datasets[name])  # the reason could quote a run value
                if not is_readable(datasets[name]):
                    reason = Problem(code=reason.code, message=NOT_SHOWN)
            breaks.append(Breakage(pipeline=definition.name, reason=reason))
        elif outcome:
            layouts[require_destination(definition).dataset] = outcome
    for app in apps:
        if (problem := bind_problem(workspace, app, layouts)) and not bind_problem(
            workspace, app, before
        ):
            breaks.append(Breakage(pipeline=app.name, reason=problem))
    own = {*changed, *writes, *returning}
    reached = names_after(graph, *writes, *returning)
    return Downstream([name for name in reached if name not in own], breaks)


def _cut_off(definition: Definition, writes: Mapping[str, Write]) -> Refusal | None:
    """Why a pipeline could no longer follow its sources, whatever its SQL."""
    for source in (each for each in definition.sources if each.dataset in writes):
        name, write = source.dataset, writes[source.dataset]
        if source.only_new_rows and write.removed:
            return SourceNotAppendOnly(
                f"It reads only the new rows of `{name}`, in which rows are replaced.",
                hint="A person can start a run with `rebuild` afterwards.",
            )
        lost = unsupplied(definition, source, write.added.partition_by)
        if lost and source.trigger_on_update:
            return UnsatisfiedRunContext(f"`{name}` no longer supplies {listed(lost)}.")
    return None


def _bind(
    workspace: Workspace,
    definition: Definition,
    values: Values,
    layouts: Mapping[str, Table],
    may_reshape: bool = False,
) -> Table | Refusal:
    """The layout that a run would leave, or why it would fail. No row is read."""
    store, destination = workspace.store, require_destination(definition)
    current = layouts.get(destination.dataset)
    try:
        sources = {each.table_name: layouts[each.dataset] for each in definition.sources}
        program = Program.over(sources, compile_stages(definition, values))
        predicate = condition_with(destination.predicate, values) if destination.predicate else None
        with workspace.interactive.connection() as connection:
            columns = typed(program.open(connection, store), current.columns if current else ())
            own = partitioned(columns, destination.partition_by)
            bind_destination(connection, store, destination, predicate, own)
            row_checks = [check for check in definition.checks if check.type != "row_count"]
            check_result(connection, store, row_checks, own, values)
        is_free = may_reshape and destination.replaces_everything
        return own if is_free else fit(own, current, destination.on_schema_change)
    except Cancelled:
        raise
    except Refusal as refusal:
        return refusal
