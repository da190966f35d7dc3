"""The way back in for someone who can open the data folder. The server may be running."""

from contextlib import closing

from sqlalchemy.exc import DBAPIError

from core.accounts.credentials import end_sessions, new_link
from core.accounts.lookup import require_user
from core.catalog.database import Catalog
from core.catalog.tables import AuditEntry
from core.errors import Refusal
from core.events import Events
from core.opening import CATALOG_FILE, catalog_of
from core.settings import EngineSettings


class NoWorkspace(Refusal):
    """The folder holds no workspace."""


def recover(settings: EngineSettings, name: str) -> str:
    """Removes the user's password and sessions, and gives a one-time sign-in token."""
    if not (settings.catalog_url or (settings.data_folder / CATALOG_FILE).is_file()):
        raise NoWorkspace(
            f"{settings.data_folder} holds no workspace.", hint="Name the server's with --data."
        )
    try:
        with closing(catalog_of(settings, Events())) as catalog:
            return _recover(catalog, name)
    except DBAPIError as error:
        raise NoWorkspace(
            f"The catalog cannot be used: {str(error.orig).splitlines()[0]}",
            hint="Start the server on it first.",
        ) from None


def _recover(catalog: Catalog, name: str) -> str:
    with catalog.write() as transaction:
        user = require_user(transaction, name.lower())
        user.password_hash, user.enabled = None, True
        end_sessions(transaction, user.id)
        summary = f"Remove the password of `{user.name}`, and make a sign-in link"
        transaction.add(
            AuditEntry(
                actor="the server's shell", door="shell", operation="recover", summary=summary
            )
        )
    return new_link(catalog, user.id)
