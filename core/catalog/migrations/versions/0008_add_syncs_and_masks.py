"""Add syncs and masks"""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "sync",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("last_change", sa.String(), nullable=False),
        sa.Column("definition", sa.String(), nullable=False),
        sa.Column("started_with", sa.String(), nullable=True),
        sa.Column("desired_state", sa.String(32), nullable=False),
        sa.Column("observed_state", sa.String(32), nullable=False),
        sa.Column("epoch", sa.Integer(), nullable=False),
        sa.Column("progress", sa.String(), nullable=False),
        sa.Column("label", sa.String(), nullable=False),
        sa.Column("kept_in_source", sa.String(), nullable=True),
        sa.Column("kept_in_target", sa.String(), nullable=True),
        sa.Column("releasing", sa.Boolean(), nullable=False),
        sa.Column("next_run_at", sa.DateTime(), nullable=True),
        sa.Column("error", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("errors", sa.Integer(), nullable=False),
        sa.Column("lag_seconds", sa.Float(), nullable=True),
        sa.Column("retained_bytes", sa.BigInteger(), nullable=True),
        sa.Column("last_synced_at", sa.DateTime(), nullable=True),
        sa.Column("deleted_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sync")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "uq_sync_name",
        "sync",
        ["name"],
        unique=True,
        sqlite_where=sa.text("deleted_at IS NULL"),
        postgresql_where=sa.text("deleted_at IS NULL"),
    )
    op.create_table(
        "synclogentry",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("sync_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("level", sa.String(), nullable=False),
        sa.Column("message", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["sync_id"], ["sync.id"], name=op.f("fk_synclogentry_sync_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_synclogentry")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_synclogentry_sync_id"), "synclogentry", ["sync_id"], unique=False)
    op.create_table(
        "syncuse",
        sa.Column("sync_id", sa.Integer(), nullable=False),
        sa.Column("use", sa.String(32), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["sync_id"], ["sync.id"], name=op.f("fk_syncuse_sync_id")),
        sa.PrimaryKeyConstraint("sync_id", "use", "name", name=op.f("pk_syncuse")),
    )
    op.create_index(op.f("ix_syncuse_name"), "syncuse", ["name"], unique=False)
    op.create_table(
        "filepart",
        sa.Column("file_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["file_id"], ["datasetfile.id"], name=op.f("fk_filepart_file_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("file_id", "name", name=op.f("pk_filepart")),
    )
    op.create_index(op.f("ix_filepart_name"), "filepart", ["name"], unique=False)
