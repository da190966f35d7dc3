"""The catalog's tables for connections. Any change here needs a migration."""

from datetime import datetime
from typing import Any

from sqlmodel import Field, SQLModel

from core.catalog.fields import IDS_NEVER_REUSED, id_field, json_field, time_field
from core.catalog.tables import now


class Connection(SQLModel, table=True):
    __table_args__ = IDS_NEVER_REUSED
    id: int = id_field()
    name: str = Field(unique=True)
    connector: str
    config: dict[str, Any] = json_field()  # every setting that is no secret, defaults too
    sealed: str  # the secrets
    revision: int = 0
    last_change: str = ""
    updated_at: datetime = time_field(default_factory=now)
    updated_by: str


class ProposalSecret(SQLModel, table=True):
    """A secret that was given in chat. Cards and the history hold only its reference."""

    reference: str = Field(primary_key=True)
    sealed: str
    recipient: str  # it is good only for the host and user that it was given for
    expires_at: datetime = time_field()
