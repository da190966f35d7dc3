"""Reading apps: their types, their state, and what their input queries give."""

import inspect
from collections.abc import Mapping
from datetime import datetime
from itertools import groupby
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from sqlmodel import Session, col, select

from core.apps.app_type import installed_types, require_type
from core.apps.definition import AppDefinition
from core.apps.inputs import checked_query, reading_inputs
from core.apps.lookup import ALL_APPS, definition_of, require_app
from core.catalog.tables import App, Dataset, Run, RunState
from core.datasets.lookup import require_datasets
from core.errors import InvalidArguments
from core.names import Named, Nothing
from core.operations.definition import Context, read
from core.sql.results import Rows, fetch
from core.workspace import Workspace

PREVIEW_ROWS = 50


class TypeDetails(BaseModel):
    type: str
    title: str
    description: str
    input_queries: Mapping[str, str]
    settings: dict[str, Any] = Field(description="A JSON Schema.")
    outputs: Mapping[str, Mapping[str, str]]
    view: dict[str, Any] | None = Field(description="What `show_app` can set, as a JSON Schema.")


class TypeList(BaseModel):
    categories: dict[str, list[TypeDetails]]


@read(chat=True, agents=True)
def list_app_types(context: Context, arguments: Nothing) -> TypeList:
    """The kinds of app, by category, with their input queries, settings and outputs."""
    kinds = sorted(installed_types().items(), key=lambda each: each[1].category)
    return TypeList(
        categories={
            category: [
                TypeDetails(
                    type=name,
                    title=kind.title,
                    description=inspect.getdoc(kind) or "",
                    input_queries=kind.input_queries,
                    settings=kind.Settings.model_json_schema(),
                    outputs=kind.outputs,
                    view=kind.View.model_json_schema() if kind.View else None,
                )
                for name, kind in group
            ]
            for category, group in groupby(kinds, key=lambda each: each[1].category)
        }
    )


class AppSummary(BaseModel):
    name: str
    type: str
    enabled: bool
    outputs: list[str]
    last_run_state: RunState | None
    next_run_at: datetime | None


class AppList(BaseModel):
    apps: list[AppSummary]


def _summary(session: Session, app: App) -> AppSummary:
    newest = select(Run.state).where(Run.app_id == app.id).order_by(col(Run.id).desc()).limit(1)
    definition, state = definition_of(app), session.exec(newest).first()
    return AppSummary(
        **vars(app), type=definition.type, enabled=definition.enabled, last_run_state=state
    )


@read(chat=True, agents=True)
def list_apps(context: Context, arguments: Nothing) -> AppList:
    """List the apps."""
    with context.workspace.catalog.read() as session:
        apps = session.exec(ALL_APPS.order_by(App.name)).all()
        return AppList(apps=[_summary(session, app) for app in apps])


class AppDetails(AppSummary):
    definition: AppDefinition


@read(chat=True, agents=True)
def get_app(context: Context, arguments: Named) -> AppDetails:
    """An app's inputs, queries, settings and outputs."""
    with context.workspace.catalog.read() as session:
        app = require_app(session, arguments.name)
        return AppDetails(**vars(_summary(session, app)), definition=definition_of(app))


class InputPreview(Named):
    query: str | None = Field(None, description="Its name, if not the first.")
    sql: str | None = Field(None, description="A draft to try in place of the saved SQL.")


@read(chat=True, agents=True)
def preview_app_input(context: Context, arguments: InputPreview) -> Rows:
    """The first 50 rows of an app's input query."""
    with context.workspace.catalog.read() as session:
        definition = definition_of(require_app(session, arguments.name))
        inputs = require_datasets(session, definition.datasets)
    saved = {each.name: each.sql for each in definition.input_queries}
    name = arguments.query or next(iter(saved))
    definition.require_query(name)
    sql = arguments.sql or saved[name]
    return preview_input(context.workspace, definition, inputs, sql, PREVIEW_ROWS)


def preview_input(
    workspace: Workspace,
    definition: AppDefinition,
    inputs: Mapping[str, Dataset],
    sql: str,
    limit: int,
) -> Rows:
    query = checked_query(definition, sql)
    tables = {name: workspace.table(dataset) for name, dataset in inputs.items()}
    with (
        workspace.interactive.connection() as connection,
        reading_inputs(connection, workspace.store, definition, tables, query),
    ):
        return fetch(connection, query.text, limit)


class Showing(Named):
    view: dict[str, Any] = Field({}, description="The fields that list_app_types gives as `view`.")


class Shown(BaseModel):
    name: str
    view: dict[str, Any]


@read(chat=True, agents=False)
def show_app(context: Context, arguments: Showing) -> Shown:
    """Open an app's screen for the person, and set what it shows, such as a pallet and a step."""
    with context.workspace.catalog.read() as session:
        kind = require_type(definition_of(require_app(session, arguments.name)).type)
    try:
        view = (kind.View or Nothing).model_validate(arguments.view)
    except ValidationError as error:
        raise InvalidArguments(f"view: {InvalidArguments.explaining(error)}") from error
    return Shown(name=arguments.name, view=view.model_dump(mode="json", exclude_none=True))
