"""The catalog's table of attempts at a password."""

from datetime import datetime

from sqlmodel import Field, SQLModel

from core.catalog.fields import IDS_NEVER_REUSED, id_field, time_field


class PasswordGuess(SQLModel, table=True):
    """A wrong one is kept while it counts. Of the right ones, the last from each place is."""

    __table_args__ = IDS_NEVER_REUSED

    id: int = id_field()
    name: str = Field(index=True)  # a short digest, since people type passwords there too
    network: str = Field(index=True)
    was_right: bool = False
    at: datetime = time_field()
