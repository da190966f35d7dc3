"""Storing an app's file. Its inputs may be datasets that nothing has written yet."""

from sqlmodel import Session

from core.apps.app_format import AppFormat
from core.apps.app_type import installed_types
from core.apps.changes import SaveApp, check_app, require_same_type
from core.apps.definition import AppDefinition
from core.apps.details import list_apps
from core.apps.inputs import input_columns
from core.apps.lookup import ALL_APPS, definition_of
from core.apps.operations import configure_app, create_app
from core.datasets.lookup import find_dataset, layout_of
from core.operations.definition import Operation
from core.resources.documents import Json
from core.resources.kind import Batch, Kind


class Apps(AppFormat, Kind[AppDefinition]):
    listed_by = list_apps

    def stored(self, session: Session) -> list[AppDefinition]:
        return [definition_of(app) for app in session.exec(ALL_APPS)]

    def plain(self, definition: AppDefinition) -> Json:
        if kind := installed_types().get(definition.type):
            settings = kind.Settings.model_validate(definition.settings)
            given = settings.model_dump(mode="json", exclude_defaults=True)
            definition = definition.model_copy(update={"settings": given})
        return definition.plain()

    def needs(self, wanted: AppDefinition, current: AppDefinition | None) -> list[Operation]:
        return [configure_app if current else create_app]

    def plan(
        self, wanted: AppDefinition, current: AppDefinition | None, batch: Batch
    ) -> list[SaveApp]:
        workspace = batch.context.workspace
        require_same_type(current or wanted, wanted.type)
        with workspace.catalog.read() as session:
            inputs = {name: find_dataset(session, name) for name in wanted.datasets}
            awaited = [name for name, dataset in inputs.items() if not dataset]
            check_app(session, wanted, current is None, awaited)
        if not awaited and not (current and current.reading == wanted.reading):
            layouts = {name: layout_of(dataset) for name, dataset in inputs.items() if dataset}
            input_columns(workspace, wanted, layouts)
        return [SaveApp(definition=wanted, is_new=current is None, awaited=awaited)]


KIND = Apps()
