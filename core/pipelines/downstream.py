"""What depends on the datasets that a change writes, and which of it would stop working."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlmodel import Session

from core.apps.lookup import definition_of, require_app
from core.datasets.lookup import find_dataset
from core.datasets.table import Write
from core.errors import Problem, listed
from core.operations.plan import Breakage
from core.pipelines.breaks import Outlook
from core.pipelines.cursors import SourceNotAppendOnly
from core.pipelines.definition import Definition
from core.pipelines.graph import edges, names_after, reachable, upstream_first
from core.pipelines.lookup import deployed_definition, find_pipeline, last_run_values
from core.pipelines.rules import require_destination
from core.restricted.withholding import Watch
from core.sql.placeholders import Values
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
        order = upstream_first(after, producers | returning)
        readers = [found for name in order if (found := _reader(session, name, changed, untried))]
        apps = [
            definition_of(require_app(session, name))
            for name in dict.fromkeys(edge.pipeline for edge in after if edge.is_app)
        ]
        names = {edge.destination for edge in after}.union(
            returning, *(each.datasets for each in apps), *(each.datasets for each, _ in readers)
        )
        datasets = {name: each for name in names if (each := find_dataset(session, name))}
    outlook = Outlook(workspace, datasets, {name: each for name, each in writes.items() if each})
    breaks = [
        outlook.of_untried(definition, values, may_reshape=may_reshape)
        if definition in untried
        else outlook.of_deployed(definition, values)
        for definition, values in readers
    ]
    breaks += map(outlook.of_app, apps)
    own = {*changed, *writes, *returning}
    reached = [name for name in names_after(graph, *writes, *returning) if name not in own]
    return Downstream(reached, list(filter(None, breaks)))


def _reader(
    session: Session,
    name: str,
    changed: Mapping[str, Definition | None],
    untried: Collection[Definition],
) -> tuple[Definition, Values] | None:
    """A pipeline that is to be judged, with the values of its last run."""
    pipeline = find_pipeline(session, name)
    if name in changed:
        definition = changed[name] if changed[name] in untried else None
    else:
        definition = deployed_definition(session, pipeline) if pipeline else None
    if not definition:
        return None
    values = last_run_values(session, pipeline, definition.value_names) if pipeline else {}
    return definition, values
