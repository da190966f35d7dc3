"""Add what applied files said"""

from secrets import token_hex

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "appliedresource",
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("applied_by", sa.String(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("replaced", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("caught_up", sa.String(), nullable=False),
        sa.Column("secrets_agreed_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("kind", "name", name=op.f("pk_appliedresource")),
    )
    op.create_table(
        "awaiteddataset",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("facts", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_awaiteddataset")),
    )
    identity = op.create_table(
        "catalogidentity",
        sa.Column("id", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_catalogidentity")),
    )
    op.bulk_insert(identity, [{"id": token_hex(4)}])
