"""Pipelines and apps, each in the state of the run that matters now."""

from typing import Any

from sqlalchemy.orm import Mapped
from sqlmodel import Session, col, func, select

from core.apps.changes import AppDisabled
from core.apps.lookup import ALL_APPS, definition_of
from core.catalog.tables import App, Pipeline, PipelineVersion, Run, RunState
from core.errors import Refusal
from core.landscape.flows import app_flow, pipeline_flow
from core.landscape.graph import Graph, Presence, Tone
from core.pipelines.definition import load_definition
from core.pipelines.rules import require_runnable

_WORKING = (
    RunState.DISPATCHED,
    RunState.RUNNING,
    RunState.PROCESSING,
    RunState.RETRYING,
    RunState.AWAITING_PUBLICATION,
)
_TONES: dict[RunState, Tone] = {
    **dict.fromkeys(_WORKING, "busy"),
    RunState.COMPLETED: "good",
    RunState.SUCCEEDED: "good",
    RunState.PAUSED: "warn",
    RunState.FAILED: "bad",
}
_PIPELINES = (
    select(Pipeline, PipelineVersion.definition)
    .join(PipelineVersion)
    .where(col(Pipeline.deleted_at).is_(None))
    .where(
        PipelineVersion.number == func.coalesce(Pipeline.deployed_version, Pipeline.working_version)
    )
)


def add_pipelines(session: Session, graph: Graph) -> None:
    runs = _current_runs(session, col(Pipeline.id), col(Run.pipeline_id))
    for pipeline, stored in session.exec(_PIPELINES):
        definition, unavailable = load_definition(stored), None
        try:
            require_runnable(pipeline, definition)
        except Refusal as refusal:
            unavailable = refusal.message
        flow = pipeline_flow(definition)
        presence = Presence.REAL if pipeline.deployed_version else Presence.DRAFT
        idle = "Never run" if pipeline.deployed_version else "Draft"
        graph.add(
            flow.id,
            **_state(runs.get(pipeline.id), idle, enabled=pipeline.enabled),
            presence=presence,
            run_unavailable=unavailable,
            needs_run_values=bool(definition.value_names),
        )
        graph.connect(flow, presence)


def add_apps(session: Session, graph: Graph) -> None:
    runs = _current_runs(session, col(App.id), col(Run.app_id))
    for app in session.exec(ALL_APPS):
        definition = definition_of(app)
        flow = app_flow(definition, app.outputs)
        graph.add(
            flow.id,
            **_state(runs.get(app.id), "Never run", enabled=definition.enabled),
            run_unavailable=None if definition.enabled else AppDisabled().message,
        )
        graph.connect(flow)


def _current_runs(
    session: Session, owner: Mapped[int], owner_of_run: Mapped[int | None]
) -> dict[int | None, Any]:
    """Each owner's newest run, unless an earlier one is at work or paused, and holds it up."""
    moment = func.coalesce(Run.finished_at, Run.started_at, Run.queued_at)
    runs = select(Run.id, owner_of_run, Run.state, moment.label("at"))
    newest = select(func.max(Run.id)).where(owner_of_run == owner).correlate_except(Run)
    last = runs.where(col(Run.id).in_(select(newest.scalar_subquery()).where(owner.is_not(None))))
    holding = runs.where(col(Run.state).in_((*_WORKING, RunState.PAUSED)))
    return {run[1]: run for query in (last, holding) for run in session.exec(query)}


def _state(run: Any, idle: str, *, enabled: bool) -> dict[str, Any]:
    if not enabled and not (run and run.state in _WORKING):
        return {"status": "Disabled", "tone": "warn", "enabled": enabled}
    if not run:
        return {"status": idle, "enabled": enabled}
    return {
        "status": run.state,
        "tone": _TONES.get(run.state, ""),
        "at": run.at,
        "enabled": enabled,
    }
