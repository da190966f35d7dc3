"""What may be said about loading a file, in an upload or by a file processor."""

from enum import StrEnum
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from core.datasets.readers.options import ReadOptions


class Mode(StrEnum):
    CREATE = "create"
    APPEND = "append"
    OVERWRITE = "overwrite"
    OVERWRITE_PARTITIONS = "overwrite_partitions"
    UPSERT = "upsert"
    REPLACE = "replace"


def _split(names: object) -> object:
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return names


ColumnNames = Annotated[
    tuple[str, ...], BeforeValidator(_split, json_schema_input_type=str | list[str])
]


class FileOptions(ReadOptions, frozen=True):
    keys: ColumnNames = Field(
        default=(), description="The columns that identify a row in an upsert, with commas between."
    )
    date_from_name: str | None = Field(
        default=None,
        pattern=r"^[^\s\x00]([^\x00]*[^\s\x00])?$",
        description="A column to fill with the date in the file's name.",
    )


class LoadOptions(FileOptions, frozen=True):
    mode: Mode = Mode.CREATE
    partition_by: ColumnNames = Field(
        default=(), description="Column names with commas between. It is kept."
    )
    allow_duplicate: bool = Field(
        default=False, description="Load the file even if the same content was loaded before."
    )

    @model_validator(mode="after")
    def _keys_are_not_ignored(self) -> Self:
        if self.keys and self.mode in (Mode.APPEND, Mode.OVERWRITE_PARTITIONS):
            raise ValueError(f"the mode `{self.mode}` does not use `keys`, but `upsert` does")
        return self
