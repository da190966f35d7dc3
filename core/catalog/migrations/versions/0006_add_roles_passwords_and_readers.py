"""Add roles, passwords and readers"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "datasetreader",
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("dataset_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name=op.f("fk_datasetreader_dataset_id")
        ),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name=op.f("fk_datasetreader_user_id")),
        sa.PrimaryKeyConstraint("user_id", "dataset_id", name=op.f("pk_datasetreader")),
    )
    op.add_column("dataset", sa.Column("restricted_by", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("user", sa.Column("role", sa.String(32), server_default="viewer", nullable=False))
    op.add_column("user", sa.Column("password_hash", sa.String(), nullable=True))
    op.execute(sa.table("user", sa.column("role")).update().values(role="admin"))  # the only one
