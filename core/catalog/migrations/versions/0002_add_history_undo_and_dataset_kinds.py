"""Add history, undo and dataset kinds"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "runwait",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("awaited_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["awaited_id"], ["run.id"], name=op.f("fk_runwait_awaited_id")),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], name=op.f("fk_runwait_run_id")),
        sa.PrimaryKeyConstraint("run_id", "awaited_id", name=op.f("pk_runwait")),
    )
    op.add_column("auditentry", sa.Column("proposed_by", sa.String(), nullable=True))
    op.add_column("auditentry", sa.Column("reversal", sa.JSON(none_as_null=True), nullable=True))

    op.add_column(
        "dataset", sa.Column("kind", sa.String(), server_default="materialized", nullable=False)
    )
    op.add_column("dataset", sa.Column("location", sa.JSON(none_as_null=True), nullable=True))
    op.add_column(
        "dataset", sa.Column("description", sa.String(), server_default="", nullable=False)
    )
    op.add_column(
        "dataset", sa.Column("column_descriptions", sa.JSON(none_as_null=True), nullable=True)
    )
    op.add_column(
        "dataset", sa.Column("restricted", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.add_column("dataset", sa.Column("loading", sa.JSON(none_as_null=True), nullable=True))
    op.add_column(
        "dataset", sa.Column("oldest_version", sa.Integer(), server_default="1", nullable=False)
    )
    op.add_column(
        "dataset",
        sa.Column("published_as_delta", sa.Boolean(), server_default=sa.false(), nullable=False),
    )

    op.add_column(
        "pipeline",
        sa.Column("may_reshape", sa.Boolean(), server_default=sa.false(), nullable=False),
    )

    op.add_column("proposal", sa.Column("kept_versions", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("proposal", sa.Column("audit_id", sa.Integer(), nullable=True))
