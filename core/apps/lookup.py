"""Finding apps."""

from sqlalchemy import bindparam
from sqlmodel import Session, col, select

from core.apps.definition import AppDefinition, load_app
from core.catalog.database import find_named
from core.catalog.tables import App
from core.errors import Refusal, did_you_mean

ALL_APPS = select(App).where(col(App.deleted_at).is_(None))
_BY_NAME = ALL_APPS.where(App.name == bindparam("name"))


class AppNotFound(Refusal):
    """The app does not exist, or was deleted."""

    status = 404


class AppBusy(Refusal):
    """A run holds the app. Try again when it has finished."""

    status = 409


def find_app(session: Session, name: str) -> App | None:
    return find_named(session, _BY_NAME, name)


def require_app(session: Session, name: str) -> App:
    if app := find_app(session, name):
        return app
    names = (app.name for app in session.exec(ALL_APPS))
    raise AppNotFound(f"There is no app `{name}`.", hint=did_you_mean(name, names))


def definition_of(app: App) -> AppDefinition:
    return load_app(app.definition)
