"""Finding apps."""

from sqlmodel import col, select

from core.apps.definition import AppDefinition, load_app
from core.catalog.by_name import ByName
from core.catalog.tables import App
from core.errors import Refusal

ALL_APPS = select(App).where(col(App.deleted_at).is_(None))


class AppNotFound(Refusal):
    """The app does not exist, or was deleted."""

    status = 404


class AppBusy(Refusal):
    """A run holds the app. Try again when it has finished."""

    status = 409


_BY_NAME = ByName("app", ALL_APPS, AppNotFound)
find_app, require_app = _BY_NAME.find, _BY_NAME.require


def definition_of(app: App) -> AppDefinition:
    return load_app(app.definition)
