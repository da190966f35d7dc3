"""A dataset's file: what is said about it and, if it is read in place, where it lies."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from core.datasets.readers.options import ReadOptions
from core.names import Name, Strict
from core.resources.documents import Json
from core.resources.formats import Format, Uses, trimmed
from core.sources.syncs.definition import SourceName
from core.sql.columns import fold
from core.timetable import Timetable

_IN_FILES = {"path", *ReadOptions.model_fields}
_EXTERNAL = {"connection", "table", "cache_seconds"}
PLACE = _IN_FILES | _EXTERNAL
_STAYS = "Left out, it stays as it is."

Tier = Annotated[
    Literal["Bronze", "Silver", "Gold"],
    BeforeValidator(lambda given: given.capitalize() if isinstance(given, str) else given),
]


class ColumnDescription(Strict):
    name: str
    description: str = Field(max_length=500)


class Facts(BaseModel, frozen=True):
    """What can be said even before a dataset's first write."""

    tier: str
    description: str
    columns: dict[str, str]  # their descriptions, by folded name
    update_by: Timetable | None
    restricted: bool
    published_as_delta: bool


class DatasetDefinition(ReadOptions, frozen=True):
    name: Name
    tier: Tier | None = Field(None, description=_STAYS)
    description: str = Field("", max_length=2000)
    columns: list[ColumnDescription] = []
    update_by: Timetable | None = Field(None, description="The deadlines for updates.")
    restricted: bool | None = Field(None, description=_STAYS)
    published_as_delta: bool | None = Field(None, description=_STAYS)
    path: str | None = Field(
        None,
        pattern=r"^[^\x00]+$",
        max_length=4096,
        description="Registers the files there, which are then read in place.",
    )
    connection: Name | None = Field(None, description="With `table`, makes it external.")
    table: SourceName | None = None
    cache_seconds: int = Field(0, ge=0, le=86_400, description="How long a read is reused.")

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.path and self.connection:
            raise ValueError("give a `path` or a `connection`, not both")
        if not self.path and (given := self.place.keys() & _IN_FILES):
            raise ValueError(f"`{min(given)}` goes only with a `path`")
        if self.place.keys() & _EXTERNAL and not (self.connection and self.table):
            raise ValueError("an external dataset needs a `connection` and a `table`")
        if self.place and self.published_as_delta:
            raise ValueError("a dataset that is read in place cannot be `published_as_delta`")
        if len({fold(each.name) for each in self.columns}) < len(self.columns):
            raise ValueError("a column is described twice")
        return self

    @property
    def place(self) -> Json:
        return self.model_dump(include=PLACE, exclude_defaults=True)

    @property
    def facts(self) -> Facts:
        columns = {fold(each.name): trimmed(each.description) for each in self.columns}
        return Facts(
            tier=self.tier or "",
            description=trimmed(self.description),
            columns={name: text for name, text in sorted(columns.items()) if text},
            update_by=self.update_by,
            restricted=bool(self.restricted),
            published_as_delta=bool(self.published_as_delta),
        )


class DatasetFormat(Format[DatasetDefinition]):
    model = DatasetDefinition
    rank = 20

    def uses(self, definition: DatasetDefinition) -> Uses:
        through = [definition.connection] if definition.connection else []
        return Uses(writes=[definition.name] if definition.place else [], connections=through)


FORMAT = DatasetFormat()
