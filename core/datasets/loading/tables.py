"""The catalog's record of the files that were loaded."""

from datetime import datetime

from sqlmodel import Field, SQLModel

from core.catalog.fields import time_field
from core.catalog.tables import now


class LoadedContent(SQLModel, table=True):
    dataset_id: int = Field(foreign_key="dataset.id", ondelete="CASCADE", primary_key=True)
    digest: str = Field(primary_key=True)
    version: int  # the latest that loaded it
    loaded_at: datetime = time_field(default_factory=now)
