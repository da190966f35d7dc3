"""Share turns and password guesses"""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "passwordguess",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("network", sa.String(), nullable=False),
        sa.Column("was_right", sa.Boolean(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_passwordguess")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_passwordguess_name"), "passwordguess", ["name"], unique=False)
    op.create_index(op.f("ix_passwordguess_network"), "passwordguess", ["network"], unique=False)
    op.add_column("conversation", sa.Column("turn_lease", sa.Integer(), nullable=True))
    op.add_column(
        "conversation",
        sa.Column("stop_asked", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
    op.add_column(
        "conversation", sa.Column("turns", sa.Integer(), server_default="0", nullable=False)
    )
    op.add_column(
        "conversation", sa.Column("turn_ended_at", sa.Integer(), server_default="0", nullable=False)
    )
