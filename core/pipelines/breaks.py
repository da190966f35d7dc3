"""Whether pipelines and apps would still work after a change. Only layouts are used, and no row."""

from collections.abc import Mapping

from core.apps.definition import AppDefinition
from core.apps.inputs import bind_problem
from core.catalog.tables import Dataset
from core.datasets.lookup import layout_of
from core.datasets.table import Table, Write
from core.errors import Problem, Refusal, listed
from core.operations.plan import Breakage
from core.pipelines.checks import check_result
from core.pipelines.cursors import SourceNotAppendOnly
from core.pipelines.definition import Definition
from core.pipelines.dry_run import bind_destination
from core.pipelines.rules import UnsatisfiedRunContext, require_destination
from core.pipelines.triggers import unsupplied
from core.restricted.access import is_readable
from core.restricted.outsiders import NOT_SHOWN
from core.restricted.withholding import notice
from core.runs.job import Job
from core.sql.errors import Cancelled
from core.sql.placeholders import Values
from core.workspace import Workspace


class Outlook:
    """The datasets as they are and as they will be. Ask about pipelines upstream first, since one
    that still works gives its destination's new layout."""

    def __init__(
        self, workspace: Workspace, datasets: Mapping[str, Dataset], writes: Mapping[str, Write]
    ) -> None:
        self._workspace, self._datasets, self._writes = workspace, datasets, writes
        self._before = {name: layout_of(each) for name, each in datasets.items()}
        self._after = self._before | {name: each.added.holding([]) for name, each in writes.items()}

    def of_deployed(self, definition: Definition, values: Values) -> Breakage | None:
        if refusal := _cut_off(definition, self._writes):
            return self._breakage(definition, values, refusal)
        read, before = definition.datasets, self._before
        if all(self._after.get(each) == before.get(each) for each in read):
            return None
        # One that does not bind today either is not broken by this change.
        today = before.keys() >= set(read) and _bind(self._workspace, definition, values, before)
        return self._try(definition, values) if isinstance(today, Table) else None

    def of_untried(
        self, definition: Definition, values: Values, *, may_reshape: bool
    ) -> Breakage | None:
        has_sources = self._after.keys() >= set(definition.datasets)
        if has_sources and values.keys() >= definition.value_names:
            return self._try(definition, values, may_reshape)
        return None

    def of_app(self, app: AppDefinition) -> Breakage | None:
        problem = bind_problem(self._workspace, app, self._after)
        if problem and not bind_problem(self._workspace, app, self._before):
            return Breakage(pipeline=app.name, reason=problem)
        return None

    def _try(
        self, definition: Definition, values: Values, may_reshape: bool = False
    ) -> Breakage | None:
        outcome = _bind(self._workspace, definition, values, self._after, may_reshape)
        if isinstance(outcome, Refusal):
            return self._breakage(definition, values, outcome)
        self._after[require_destination(definition).dataset] = outcome
        return None

    def _breakage(self, definition: Definition, values: Values, refusal: Refusal) -> Breakage:
        reason = refusal.problem
        for name in self._datasets.keys() & definition.datasets if values else ():
            notice(self._datasets[name])  # the reason could quote a run value
            if not is_readable(self._datasets[name]):
                reason = Problem(code=reason.code, message=NOT_SHOWN)
        return Breakage(pipeline=definition.name, reason=reason)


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
    """The layout that a run would leave, or why it would fail."""
    store, current = workspace.store, layouts.get(require_destination(definition).dataset)
    sources = {each.table_name: layouts[each.dataset] for each in definition.sources}
    try:
        job = Job.of(definition, sources, dict(values), current, may_reshape=may_reshape)
        with workspace.interactive.connection() as connection:
            own = job.open(connection, store)
            bind_destination(connection, store, job.destination, job.predicate, own)
            row_checks = [check for check in job.checks if check.type != "row_count"]
            check_result(connection, store, row_checks, own, values)
        return job.fit(own)
    except Cancelled:
        raise
    except Refusal as refusal:
        return refusal
