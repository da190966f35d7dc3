"""How far a change can be taken back, as the catalog now stands."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from sqlmodel import Session

from core.catalog.tables import AuditEntry
from core.datasets.lookup import require_datasets
from core.errors import Refusal
from core.pipelines.rules import check_places_in_graph, require_destination
from core.undo.data import Restoring, built_upon, restoring
from core.undo.definitions import CannotUndo, Reverting, reverting
from core.undo.destinations import Resuming, resuming
from core.undo.later_work import Aftermath
from core.undo.standing import Reversal


class ChangeNotFound(Refusal):
    """The audit log has no change with that id."""

    status = 404


@dataclass(frozen=True)
class WayBack:
    entry: AuditEntry
    reversal: Reversal
    aftermath: Aftermath
    pipelines: list[Reverting]
    datasets: list[Restoring]
    obstacle: str | None  # why the data cannot go back
    resumed: dict[str, Resuming]  # by pipeline, where its destination's rows stay


def find_way_back(session: Session, change_id: int) -> WayBack:
    entry, reversal = _find_change(session, change_id)
    pipelines = [
        reverting(session, name, before, reversal.after.pipelines[name])
        for name, before in reversal.before.pipelines.items()
    ]
    check_places_in_graph(session, {each.undo.name: each.then.deployed for each in pipelines})
    aftermath = Aftermath(session, reversal, entry.at)
    datasets, obstacle = _data(session, reversal, aftermath, pipelines)
    if not (datasets or any(each.changes_anything for each in pipelines)):
        raise _nothing_to_undo(obstacle)
    restored = () if obstacle else reversal.before.datasets
    _require_sources(session, pipelines, restored)
    resumed = {
        each.undo.name: resuming(session, each, before, entry.at)
        for each in pipelines
        if (earlier := each.returning)
        and (before := reversal.before.pipelines[each.undo.name])
        and require_destination(earlier).dataset not in restored
    }
    return WayBack(entry, reversal, aftermath, pipelines, datasets, obstacle, resumed)


def _find_change(session: Session, change_id: int) -> tuple[AuditEntry, Reversal]:
    if not (entry := session.get(AuditEntry, change_id)):
        raise ChangeNotFound(f"There is no change {change_id}.")
    if not entry.reversal:
        raise CannotUndo(f"Change {change_id} ({entry.summary}) has no undo.")
    return entry, Reversal.model_validate(entry.reversal)


def _data(
    session: Session, reversal: Reversal, aftermath: Aftermath, pipelines: Sequence[Reverting]
) -> tuple[list[Restoring], str | None]:
    """What goes back, or else why nothing does."""
    later_work = aftermath.later_work()
    for each in (each for each in pipelines if each.undo.revive):
        aftermath.require_destination_untouched(each.then.deployed, bool(later_work))
    if later_work:
        return [], later_work
    datasets = restoring(session, reversal)
    for name in (each.undo.name for each in datasets if each.undo.delete):
        if reason := built_upon(session, name, pipelines):
            return [], reason
    return datasets, None


def _nothing_to_undo(obstacle: str | None) -> CannotUndo:
    if not obstacle:
        return CannotUndo("Everything is already as it was before that change.")
    return CannotUndo(
        obstacle,
        hint="Any version that is kept can be restored from the dataset's Versions tab "
        "(`restore_version`).",
    )


def _require_sources(
    session: Session, pipelines: Sequence[Reverting], restored: Container[str]
) -> None:
    read = (name for each in pipelines if each.returning for name in each.returning.datasets)
    require_datasets(session, [name for name in read if name not in restored])
