"""List runs by state"""

from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_index(op.f("ix_run_state_id"), "run", ["state", "id"], unique=False)
