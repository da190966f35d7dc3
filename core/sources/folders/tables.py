"""The catalog tables of file processors."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import BigInteger, Index
from sqlmodel import Field, Session, SQLModel, select

from core.catalog.fields import IDS_NEVER_REUSED, choice_field, id_field, json_field, time_field
from core.catalog.tables import now


class FileProcessor(SQLModel, table=True):
    __table_args__ = IDS_NEVER_REUSED
    id: int = id_field()
    name: str = Field(unique=True)
    folder: str
    pattern: str
    dataset: str
    options: dict[str, Any] = json_field()
    settle_seconds: float
    enabled: bool = True
    problem: dict[str, Any] | None = json_field(default=None)  # why the folder cannot be read


class FileState(StrEnum):
    LOADED = "loaded"
    SET_ASIDE = "set_aside"
    RETRYING = "retrying"


class ProcessedFile(SQLModel, table=True):
    """What last became of the file of this name."""

    __table_args__ = (Index(None, "processor_id", "digest"),)
    processor_id: int = Field(foreign_key="fileprocessor.id", ondelete="CASCADE", primary_key=True)
    name: str = Field(primary_key=True)
    stamp: str = ""  # its size and times, which tell whether it has changed since
    state: FileState = choice_field(FileState)
    at: datetime = time_field(default_factory=now)
    error: dict[str, Any] | None = json_field(default=None)
    allow_duplicate: bool = False  # for one retry
    # The rest is of the content that was last loaded under this name, if any was.
    digest: str | None = None
    version: int | None = None
    rows: int | None = Field(default=None, sa_type=BigInteger)
    notes: list[str] = json_field(default=[])


def feeding(session: Session, dataset_name: str) -> list[str]:
    """The names of the file processors, paused or not, that load into the dataset."""
    names = select(FileProcessor.name).where(FileProcessor.dataset == dataset_name)
    return list(session.exec(names.order_by(FileProcessor.name)))
