"""Bringing a catalog's tables up to this release. Alembic is slow to import, and most starts find
nothing to do, so it is loaded only when there is."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, inspect

from core.errors import Refusal

if TYPE_CHECKING:
    from alembic.config import Config

_MIGRATIONS = Path(__file__).parent / "migrations"
LATEST_REVISION = max(path.name[:4] for path in _MIGRATIONS.glob("versions/[0-9]*.py"))


class NewerDataFolder(Refusal):
    """This workspace was written by a newer release of Sluicegate. Upgrade to open it."""


def current_revision(connection: Connection) -> str:
    if not inspect(connection).has_table("alembic_version"):
        return "base"
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() or "base"


def upgrade(connection: Connection, revision: str = LATEST_REVISION) -> None:
    if current_revision(connection) == revision:
        return
    from alembic import command
    from alembic.util import CommandError

    try:
        command.upgrade(migration_config(connection), revision)
    except CommandError as error:
        raise NewerDataFolder from error


def migration_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "core.catalog:migrations")
    return config
