"""Creating, configuring, running and deleting apps."""

from typing import Any

from pydantic import Field

from core.apps.app_type import require_type
from core.apps.changes import (
    DeleteApp,
    RunApp,
    SaveApp,
    check_app,
    require_enabled,
    require_same_type,
)
from core.apps.definition import AppDefinition, AppSchedule, Binding, InputQuery
from core.apps.details import preview_input
from core.apps.inputs import bind_problem, columns_problem, input_columns
from core.apps.lookup import definition_of, require_app
from core.apps.publication import taken_names
from core.apps.queue import require_idle
from core.catalog.tables import App, Role
from core.datasets.lookup import find_dataset, layout_of, require_datasets
from core.errors import Problem, counted, listed
from core.names import Named
from core.operations.basis import Reliance, on_app, on_schema
from core.operations.definition import Context, change
from core.operations.plan import SAMPLE_ROWS, Plan, Preview
from core.pipelines.graph import edges, names_after


@change(chat=True, agents=False)
def create_app(context: Context, arguments: AppDefinition) -> Plan[SaveApp]:
    """Create an app of a type from list_app_types. No run starts now, but later writes to its
    inputs start one."""
    return _plan_save(context, arguments, None)


class Configuration(Named):
    type: str | None = Field(None, description="It cannot change.")
    inputs: list[Binding] | None = None
    input_queries: list[InputQuery] | None = None
    settings: dict[str, Any] | None = Field(None, description="Only the ones to change.")
    schedule: AppSchedule | None = Field(None, description="Null removes it.")
    enabled: bool | None = None


@change(chat=True, agents=False)
def configure_app(context: Context, arguments: Configuration) -> Plan[SaveApp]:
    """Change an app. Fields, queries and single settings that are left out stay. No run starts."""
    with context.workspace.catalog.read() as session:
        app = require_app(session, arguments.name)
    current = definition_of(app)
    require_same_type(current, arguments.type or current.type)
    given = arguments.model_dump(exclude_unset=True)
    given = {
        name: value for name, value in given.items() if value is not None or name == "schedule"
    }
    queries = {each.name: each for each in current.input_queries}
    kept = queries.keys() - {each.name for each in arguments.input_queries or ()}
    given |= {
        "settings": current.settings | (arguments.settings or {}),
        "input_queries": [*(arguments.input_queries or ()), *(queries[name] for name in kept)],
    }
    changed = create_app.parse(current.model_dump() | given)
    assert isinstance(changed, AppDefinition)
    return _plan_save(context, changed, app)


def _plan_save(context: Context, given: AppDefinition, app: App | None) -> Plan[SaveApp]:
    workspace, definition = context.workspace, given.completed()
    outputs = list(definition.output_datasets.values())
    with workspace.catalog.read() as session:
        check_app(session, definition, is_new=app is None)
        inputs = require_datasets(session, definition.datasets)
        warnings = _taken_warnings(taken_names(session, definition))
    layouts = {name: layout_of(dataset) for name, dataset in inputs.items()}
    sample = None
    if not app or definition.reading != definition_of(app).reading:
        columns = input_columns(workspace, definition, layouts)
        if context.makes_card:
            warnings += filter(None, [columns_problem(definition, columns)])
            sql = definition.input_queries[0].sql
            sample = preview_input(workspace, definition, inputs, sql, SAMPLE_ROWS)
    elif context.makes_card:  # a query that no longer works must not keep it from being disabled
        warnings += filter(None, [bind_problem(workspace, definition, layouts)])
    card = Preview(
        summary=f"{'Configure' if app else 'Create'} app `{definition.name}`",
        consequences=[
            f"No run starts now. Each run replaces {listed(outputs)}.",
            *_starts(definition),
        ],
        warnings=warnings,
        definition=definition.plain(),
        previous_definition=definition_of(app).plain() if app else None,
        sample=sample,
        source_versions={name: dataset.version for name, dataset in inputs.items()},
    )
    relied = on_app(app) if app else Reliance(on="app", name=definition.name)
    return Plan[SaveApp](
        preview=card,
        basis=[relied, *map(on_schema, inputs.values())],
        effect=SaveApp(definition=definition, is_new=app is None),
    )


def _starts(definition: AppDefinition) -> list[str]:
    if not definition.enabled:
        return ["It is disabled, so nothing starts it."]
    said = []
    if triggering := [each.dataset for each in definition.inputs if each.trigger_on_update]:
        said.append(f"It runs after each write to {listed(triggering, 'or')}.")
    if schedule := definition.schedule:
        said.append(f"It runs on the schedule `{schedule.cron}`, {schedule.time_zone}.")
    return said


def _taken_warnings(taken: list[str]) -> list[Problem]:
    if not taken:
        return []
    message = f"Another dataset is called {listed(taken)}, so a run will pause and publish nothing."
    return [
        Problem(code="NAME_TAKEN", message=message, hint="Delete it, or name the app otherwise.")
    ]


@change(chat=True, agents=False, role=Role.VIEWER)
def run_app(context: Context, arguments: Named) -> Plan[RunApp]:
    """Run an app, which replaces its output datasets."""
    with context.workspace.catalog.read() as session:
        app = require_app(session, arguments.name)
        require_enabled(app)
        definition = definition_of(app)
        require_type(definition.type)
        inputs = require_datasets(session, definition.datasets)
        taken = taken_names(session, definition)
        held = [find_dataset(session, name) for name in app.outputs if name not in taken]
        downstream = names_after(edges(session), *app.outputs)
    warnings, rows = _taken_warnings(taken), sum(each.rows for each in held if each)
    if context.makes_card:
        layouts = {name: layout_of(dataset) for name, dataset in inputs.items()}
        warnings += filter(None, [bind_problem(context.workspace, definition, layouts)])
    now_held = f", which now hold {counted(rows, 'row')}" if any(held) else ""
    card = Preview(
        summary=f"Run app `{app.name}`",
        consequences=[
            f"If it succeeds, it replaces {listed(app.outputs)}{now_held}.",
            "Once it has started, it cannot be cancelled.",
        ],
        warnings=warnings,
        definition=definition.plain(),
        source_versions={name: dataset.version for name, dataset in inputs.items()},
        downstream=downstream,
    )
    basis = [on_app(app), *map(on_schema, inputs.values())]
    return Plan[RunApp](preview=card, basis=basis, effect=RunApp(app_id=app.id))


@change(chat=True, agents=False)
def delete_app(context: Context, arguments: Named) -> Plan[DeleteApp]:
    """Delete an app. Its output datasets stay."""
    with context.workspace.catalog.read() as session:
        app = require_app(session, arguments.name)
        require_idle(session, app)
        downstream = names_after(edges(session), *app.outputs)
    card = Preview(
        summary=f"Delete app `{app.name}`",
        consequences=["Its outputs keep their rows, but nothing updates them any more."],
        destructive=True,
        definition=definition_of(app).plain(),
        downstream=downstream,
    )
    return Plan[DeleteApp](preview=card, basis=[on_app(app)], effect=DeleteApp(name=app.name))
