"""`python -m core.catalog.migrations NUMBER "What changes"` drafts the next migration."""

import sys

from alembic import command
from sqlalchemy import create_engine

from core.catalog.migrating import migration_config

with create_engine("sqlite://").begin() as connection:
    config = migration_config(connection)
    command.upgrade(config, "head")
    command.revision(config, rev_id=sys.argv[1], message=sys.argv[2], autogenerate=True)
