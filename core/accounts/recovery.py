"""The way back in for someone who can open the data folder. The server may be running."""

from core.accounts.credentials import end_sessions, new_link
from core.accounts.lookup import require_user
from core.catalog.database import Catalog
from core.catalog.tables import AuditEntry
from core.opening import existing_catalog
from core.settings import EngineSettings


def recover(settings: EngineSettings, name: str) -> str:
    """Removes the user's password and sessions, and gives a one-time sign-in token."""
    with existing_catalog(settings) as catalog:
        return _recover(catalog, name)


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
