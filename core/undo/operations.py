"""Planning an undo. It never discards later work: the data then stays, and can be rebuilt."""

from collections.abc import Container, Mapping, Sequence

from pydantic import Field
from sqlmodel import Session

from core.catalog.tables import AuditEntry
from core.datasets.lookup import require_datasets
from core.datasets.table import Write
from core.errors import Problem, Refusal
from core.names import Strict
from core.operations.basis import Reliance, on_data, on_pipeline
from core.operations.definition import Context, change
from core.operations.plan import Alternative, Plan, Preview
from core.pipelines.deploy import plan_deploys
from core.pipelines.deploy_card import whole_card
from core.pipelines.deploy_effects import Deploy
from core.pipelines.downstream import Downstream, look_downstream
from core.pipelines.lookup import last_run_values
from core.pipelines.rehearsal import Draft, Rehearsal
from core.pipelines.rules import check_places_in_graph, require_destination
from core.runs.operations import Id
from core.undo.audit import undo_summary
from core.undo.data import Restoring, built_upon, require_unread_rows_kept, restoring
from core.undo.definitions import CannotUndo, Reverting, reverting
from core.undo.destinations import Resuming, resuming
from core.undo.effect import Undo
from core.undo.later_work import Aftermath
from core.undo.standing import Reversal


class ChangeNotFound(Refusal):
    """The audit log has no change with that id."""

    status = 404


class UndoRequest(Strict):
    change_id: Id = Field(description="From the card's decision, or from list_audit_log.")
    rebuild: bool = Field(False, description="If the data cannot go back, compute it again.")


@change(chat=True, agents=False)
def undo(context: Context, arguments: UndoRequest) -> Plan[Undo]:
    """Bring back the definitions and the data from before a change. If the data was written
    since, only the definitions go back."""
    with context.workspace.catalog.read() as session:
        entry, reversal = _find_change(session, arguments.change_id)
        pipelines = [
            reverting(session, name, before, reversal.after.pipelines[name])
            for name, before in reversal.before.pipelines.items()
        ]
        deployed = {each.undo.name: each.then.deployed for each in pipelines}
        check_places_in_graph(session, deployed)
        aftermath = Aftermath(session, reversal, entry.at)
        obstacle = aftermath.later_work()
        for each in (each for each in pipelines if each.undo.revive):
            aftermath.require_destination_untouched(each.then.deployed, bool(obstacle))
        datasets = [] if obstacle else restoring(session, reversal)
        for name in (each.undo.name for each in datasets if each.undo.delete):
            obstacle = obstacle or built_upon(session, name, pipelines)
        if not any(each.changes_anything for each in pipelines) and (obstacle or not datasets):
            raise CannotUndo(
                obstacle or "Everything is already as it was before that change.",
                hint="Any version that is kept can be restored from the dataset's Versions tab "
                "(`restore_version`)."
                if obstacle
                else None,
            )
        restored = () if obstacle else reversal.before.datasets
        _require_sources(session, pipelines, restored)
        resumed = {
            each.undo.name: resuming(session, each, before, entry.at)
            for each in pipelines
            if (earlier := each.returning)
            and (before := reversal.before.pipelines[each.undo.name])
            and require_destination(earlier).dataset not in restored
        }
        if obstacle:
            drafts = _drafts(session, pipelines)
            rebuilds = arguments.rebuild and drafts
            rehearsal = Rehearsal(session, drafts, may_reshape=True) if rebuilds else None
        else:
            effect, basis = _with_data(session, reversal, aftermath, pipelines, datasets)
    summary = undo_summary(entry)
    if obstacle:
        offer = Alternative(label="Rebuild too", arguments={"change_id": entry.id, "rebuild": True})
        offers = [offer] if drafts and not rehearsal else []
        plan = _plan_without_data(context, summary, pipelines, obstacle, rehearsal, offers)
        return _resumed(plan, resumed)
    writes = {each.undo.name: each.write for each in datasets}
    parts = [
        *(each.card for each in pipelines if each.changes_anything),
        *(each.card(context) for each in datasets),
    ]
    card = whole_card(summary, _merged(parts), _look(context, pipelines, writes, effect.keeps_data))
    destructive = any(each.delete for each in effect.pipelines) or any(
        each.delete for each in effect.datasets
    )
    card = card.model_copy(update={"destructive": destructive})
    return _resumed(Plan[Undo](preview=card, basis=basis, effect=effect), resumed)


def _require_sources(
    session: Session, pipelines: Sequence[Reverting], restored: Container[str]
) -> None:
    read = (name for each in pipelines if each.returning for name in each.returning.datasets)
    require_datasets(session, [name for name in read if name not in restored])


def _look(
    context: Context,
    pipelines: Sequence[Reverting],
    writes: Mapping[str, Write | None],
    may_reshape: bool,
) -> Downstream:
    """An earlier definition gets no dry run, and its datasets may have changed since."""
    return look_downstream(
        context.workspace,
        writes,
        {each.undo.name: each.then.deployed for each in pipelines},
        untried=[each.returning for each in pipelines if each.returning],
        may_reshape=may_reshape,
    )


def _resumed(plan: Plan[Undo], resumed: Mapping[str, Resuming]) -> Plan[Undo]:
    undos = [
        each.model_copy(update={"cursors": resumed[each.name].cursors})
        if each.name in resumed
        else each
        for each in plan.effect.pipelines
    ]
    rebuilt = {step.name for step in plan.effect.rebuilds}
    warnings = [each for name in resumed if name not in rebuilt for each in resumed[name].warnings]
    return Plan[Undo](
        preview=plan.preview.model_copy(update={"warnings": plan.preview.warnings + warnings}),
        basis=[*plan.basis, *(each for found in resumed.values() for each in found.basis)],
        effect=plan.effect.model_copy(update={"pipelines": undos}),
    )


def _find_change(session: Session, change_id: int) -> tuple[AuditEntry, Reversal]:
    if not (entry := session.get(AuditEntry, change_id)):
        raise ChangeNotFound(f"There is no change {change_id}.")
    if not entry.reversal:
        raise CannotUndo(f"Change {change_id} ({entry.summary}) has no undo.")
    return entry, Reversal.model_validate(entry.reversal)


def _with_data(
    session: Session,
    reversal: Reversal,
    aftermath: Aftermath,
    pipelines: Sequence[Reverting],
    datasets: Sequence[Restoring],
) -> tuple[Undo, list[Reliance]]:
    undos, wrote = [], bool(reversal.before.datasets)
    for each in pipelines:
        undos.append(each.undo)
        before = reversal.before.pipelines[each.undo.name]
        if before and (wrote or each.undo.revive):
            require_unread_rows_kept(session, before)
            undos[-1] = each.undo.model_copy(update={"cursors": before.cursors})
    cancelled = [run.id for run in aftermath.unfinished_runs()] if wrote else []
    basis = [
        *map(_reliance, pipelines),
        *(aftermath.reliance(name) for name in reversal.before.datasets),
        # A write to a source could join a queued run, and be cancelled with it.
        *(map(on_data, aftermath.sources()) if cancelled else ()),
    ]
    restores = [each.undo for each in datasets]
    effect = Undo(
        pipelines=undos, datasets=restores, cancelled_runs=cancelled, keeps_data=not wrote
    )
    return effect, basis


def _drafts(session: Session, pipelines: Sequence[Reverting]) -> list[Draft]:
    """A pipeline that only ever adds rows cannot compute its earlier ones again."""
    return [
        Draft(
            earlier,
            last_run_values(session, each.pipeline, earlier.value_names),
            each.pipeline,
            each.now.deployed,
            rebuild=require_destination(earlier).mode == "append"
            or bool(earlier.incremental_datasets),
        )
        for each in pipelines
        if (earlier := each.returning) and not (each.undo.revive or earlier.accumulates)
    ]


def _plan_without_data(
    context: Context,
    summary: str,
    pipelines: Sequence[Reverting],
    obstacle: str,
    rehearsal: Rehearsal | None,
    offers: list[Alternative],
) -> Plan[Undo]:
    parts = {each.undo.name: each.card for each in pipelines if each.changes_anything}
    basis = list(map(_reliance, pipelines))
    steps: list[Deploy] = []
    message = f"The data stays as it is, so that nothing later is lost: {obstacle}"
    warnings = [Problem(code="DATA_NOT_RESTORED", message=message)]
    if rehearsal:
        rebuilt, steps, relied = plan_deploys(context, rehearsal)
        others = [part for name, part in parts.items() if name not in {s.name for s in steps}]
        card = whole_card(summary, [rebuilt, *others], None)
        basis, warnings = basis + relied, []
    else:
        downstream = _look(context, pipelines, {}, may_reshape=True)
        card = whole_card(summary, list(parts.values()), downstream)
    card = card.model_copy(update={"warnings": warnings + card.warnings, "alternatives": offers})
    effect = Undo(pipelines=[each.undo for each in pipelines], keeps_data=True, rebuilds=steps)
    return Plan[Undo](preview=card, basis=basis, effect=effect)


def _merged(parts: list[Preview]) -> list[Preview]:
    """One pipeline and its destination read best as one card."""
    if len(parts) != 2 or parts[0].rows_added is not None or parts[1].rows_added is None:
        return parts
    pipeline, dataset = parts
    definitions = pipeline.model_dump(include={"definition", "previous_definition"})
    said = pipeline.consequences + dataset.consequences
    return [dataset.model_copy(update={**definitions, "consequences": said})]


def _reliance(each: Reverting) -> Reliance:
    if each.undo.revive:
        return Reliance(on="pipeline", name=each.undo.name)
    return on_pipeline(each.pipeline)
