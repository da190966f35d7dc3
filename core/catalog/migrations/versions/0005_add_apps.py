"""Add apps"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "app",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("last_change", sa.String(), nullable=False),
        sa.Column("definition", sa.String(), nullable=False),
        sa.Column("outputs", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("ever_read", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("next_run_at", sa.DateTime(), nullable=True),
        sa.Column("deleted_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_app")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_app_next_run_at"), "app", ["next_run_at"])
    alive = sa.text("deleted_at IS NULL")
    op.create_index(
        "uq_app_name", "app", ["name"], unique=True, sqlite_where=alive, postgresql_where=alive
    )
    op.create_table(
        "appinput",
        sa.Column("app_id", sa.Integer(), nullable=False),
        sa.Column("dataset", sa.String(), nullable=False),
        sa.Column("triggers", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["app_id"], ["app.id"], name=op.f("fk_appinput_app_id")),
        sa.PrimaryKeyConstraint("app_id", "dataset", name=op.f("pk_appinput")),
    )
    op.create_index(op.f("ix_appinput_dataset"), "appinput", ["dataset"])
    op.create_table(
        "appoutput",
        sa.Column("dataset", sa.String(), nullable=False),
        sa.Column("app_id", sa.Integer(), nullable=False),
        sa.Column("dataset_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["app_id"], ["app.id"], name=op.f("fk_appoutput_app_id")),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["dataset.id"], name=op.f("fk_appoutput_dataset_id")
        ),
        sa.PrimaryKeyConstraint("dataset", name=op.f("pk_appoutput")),
    )
    op.create_index(op.f("ix_appoutput_app_id"), "appoutput", ["app_id"])
    # SQLite rebuilds the table. Only `runwait` points to it, and no release has filled that yet.
    with op.batch_alter_table("run", table_kwargs={"sqlite_autoincrement": True}) as run:
        run.alter_column("pipeline_id", existing_type=sa.Integer(), nullable=True)
        run.add_column(sa.Column("app_id", sa.Integer(), nullable=True))
        run.add_column(sa.Column("outputs", sa.JSON(none_as_null=True), nullable=True))
        run.create_foreign_key(op.f("fk_run_app_id"), "app", ["app_id"], ["id"])
        run.create_index(op.f("ix_run_app_id"), ["app_id"])
