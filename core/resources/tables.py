"""The catalog tables of workspace files."""

from datetime import datetime
from typing import Any

from sqlmodel import Field, SQLModel

from core.catalog.fields import json_field, time_field


class CatalogIdentity(SQLModel, table=True):
    """One random row, since the same files may be applied to several servers."""

    id: str = Field(primary_key=True)


class AppliedResource(SQLModel, table=True):
    """What files last said about a resource. It outlives a delete, so `generation` only rises."""

    kind: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    digest: str
    applied_by: str
    generation: int = 0  # how often files have changed it
    replaced: list[str] = json_field(default=[])  # earlier digests, newest last
    caught_up: str = ""  # the `based_on` of the file that took in the last edit made elsewhere
    secrets_agreed_at: datetime | None = time_field(default=None)  # when a file last gave them


class AwaitedDataset(SQLModel, table=True):
    """What a file says about a dataset that nothing has written yet."""

    name: str = Field(primary_key=True)
    facts: dict[str, Any] = json_field()
