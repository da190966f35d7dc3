"""Let users be disabled"""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column(
        "user", sa.Column("enabled", sa.Boolean(), server_default=sa.true(), nullable=False)
    )
