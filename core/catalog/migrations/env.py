"""Alembic's entry point. The catalog passes in its own connection and transaction."""

from typing import Any, Literal

from alembic import context
from sqlalchemy import Enum, TypeDecorator

import core.accounts.tables
import core.datasets.loading.tables
import core.resources.tables
import core.sources.connections.tables
import core.sources.folders.tables
import core.sources.syncs.tables
import core.sources.webhooks.tables  # noqa: F401
from core.catalog.tables import Dataset


def _plain_type(kind: str, item: Any, _context: object) -> str | Literal[False]:
    """A migration must not import today's code, so types are written as what they store."""
    if kind == "type" and isinstance(item, TypeDecorator):
        return f"sa.{item.impl_instance!r}"
    return f"sa.String({item.length})" if kind == "type" and isinstance(item, Enum) else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Dataset.metadata,
    # No batch mode: rebuilding a table would break the foreign keys that point to it.
    render_item=_plain_type,
)
context.run_migrations()
