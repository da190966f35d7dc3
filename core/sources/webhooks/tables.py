"""The catalog's tables for webhooks. Any change here needs a migration."""

from datetime import datetime

from sqlmodel import Field, Session, SQLModel, select

from core.catalog.fields import IDS_NEVER_REUSED, id_field, time_field
from core.catalog.tables import now


class Webhook(SQLModel, table=True):
    __table_args__ = IDS_NEVER_REUSED
    id: int = id_field()
    name: str = Field(unique=True)
    dataset: str
    secret_digest: str
    created_at: datetime = time_field(default_factory=now)
    created_by: str


class WebhookReceipt(SQLModel, table=True):
    """The answer to a request that had an idempotency key."""

    # No foreign key: a deleted webhook may leave millions of these, which simply expire.
    webhook_id: int = Field(primary_key=True)
    key: str = Field(primary_key=True)
    body_digest: str
    answer: str
    expires_at: datetime = time_field(index=True)


def feeding(session: Session, dataset_name: str) -> list[str]:
    """The names of the webhooks that append to a dataset."""
    return sorted(session.exec(select(Webhook.name).where(Webhook.dataset == dataset_name)))
