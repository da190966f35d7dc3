"""The two kinds of undo.

Each reads what it needs in the session that found the way back, and queries rows only after that.
"""

from collections.abc import Mapping, Sequence

from sqlmodel import Session

from core.errors import Problem
from core.operations.basis import Reliance, on_data, on_pipeline
from core.operations.definition import Context
from core.operations.plan import Alternative, Plan, Preview
from core.pipelines.deploy import plan_deploys
from core.pipelines.deploy_card import whole_card
from core.pipelines.deploy_effects import Deploy
from core.pipelines.downstream import Downstream, look_downstream
from core.pipelines.lookup import last_run_values
from core.pipelines.rehearsal import Draft, Rehearsal
from core.pipelines.rules import require_destination
from core.undo.audit import undo_summary
from core.undo.data import require_unread_rows_kept
from core.undo.definitions import Reverting
from core.undo.destinations import Resuming
from core.undo.effect import PipelineUndo, Undo
from core.undo.way_back import WayBack


class WithData:
    def __init__(self, session: Session, way: WayBack) -> None:
        self._way, aftermath, written = way, way.aftermath, way.reversal.before.datasets
        cancelled = [run.id for run in aftermath.unfinished_runs()] if written else []
        self._effect = Undo(
            pipelines=[self._with_cursors(session, each.undo) for each in way.pipelines],
            datasets=[each.undo for each in way.datasets],
            cancelled_runs=cancelled,
            keeps_data=not written,
        )
        self._basis = [
            *map(_reliance, way.pipelines),
            *map(aftermath.reliance, written),
            # A write to a source could join a queued run, and be cancelled with it.
            *(map(on_data, aftermath.sources()) if cancelled else ()),
        ]

    def plan(self, context: Context) -> Plan[Undo]:
        way, effect = self._way, self._effect
        parts = [
            *(each.card for each in way.pipelines if each.changes_anything),
            *(each.card(context) for each in way.datasets),
        ]
        downstream = _look(context, way, may_reshape=effect.keeps_data)
        card = whole_card(undo_summary(way.entry), _merged(parts), downstream)
        deletes = any(each.delete for kind in (effect.pipelines, effect.datasets) for each in kind)
        card = card.model_copy(update={"destructive": deletes})
        return _resumed(Plan[Undo](preview=card, basis=self._basis, effect=effect), way.resumed)

    def _with_cursors(self, session: Session, undo: PipelineUndo) -> PipelineUndo:
        stood = self._way.reversal.before
        if not ((before := stood.pipelines[undo.name]) and (stood.datasets or undo.revive)):
            return undo
        require_unread_rows_kept(session, before)
        return undo.model_copy(update={"cursors": before.cursors})


class DefinitionsOnly:
    def __init__(self, session: Session, way: WayBack, *, rebuild: bool) -> None:
        self._way, drafts = way, _drafts(session, way.pipelines)
        self._can_rebuild = bool(drafts)
        self._rehearsal = (
            Rehearsal(session, drafts, may_reshape=True) if rebuild and drafts else None
        )

    def plan(self, context: Context) -> Plan[Undo]:
        way, summary = self._way, undo_summary(self._way.entry)
        parts = {each.undo.name: each.card for each in way.pipelines if each.changes_anything}
        basis = list(map(_reliance, way.pipelines))
        steps: list[Deploy] = []
        if self._rehearsal:
            rebuilt, steps, relied = plan_deploys(context, self._rehearsal)
            others = [part for name, part in parts.items() if name not in {s.name for s in steps}]
            card, basis = whole_card(summary, [rebuilt, *others], None), basis + relied
        else:
            downstream = _look(context, way, may_reshape=True)
            card = self._saying_why(whole_card(summary, list(parts.values()), downstream))
        undos = [each.undo for each in way.pipelines]
        effect = Undo(pipelines=undos, keeps_data=True, rebuilds=steps)
        return _resumed(Plan[Undo](preview=card, basis=basis, effect=effect), way.resumed)

    def _saying_why(self, card: Preview) -> Preview:
        message = f"The data stays as it is, so that nothing later is lost: {self._way.obstacle}"
        warnings = [Problem(code="DATA_NOT_RESTORED", message=message), *card.warnings]
        rebuilding = {"change_id": self._way.entry.id, "rebuild": True}
        offers = (
            [Alternative(label="Rebuild too", arguments=rebuilding)] if self._can_rebuild else []
        )
        return card.model_copy(update={"warnings": warnings, "alternatives": offers})


def _look(context: Context, way: WayBack, *, may_reshape: bool) -> Downstream:
    """An earlier definition gets no dry run, and its datasets may have changed since."""
    return look_downstream(
        context.workspace,
        {each.undo.name: each.write for each in way.datasets},
        {each.undo.name: each.then.deployed for each in way.pipelines},
        untried=[each.returning for each in way.pipelines if each.returning],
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
