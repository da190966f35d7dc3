"""What a workspace holds when a transcript begins."""

from typing import Literal, Self

from pydantic import Field, model_validator

from assistant.replay import RecordedCall
from core.datasets.loading.options import ColumnNames
from core.names import Name, Strict
from core.pipelines.definition import Definition


class CsvData(Strict):
    csv: str
    partition_by: ColumnNames = ()


class TypedData(Strict):
    """Rows whose types are given, where those of a CSV would be guessed."""

    columns: dict[str, str] = Field(min_length=1, description="DuckDB types, by name.")
    rows: list[list[str | None]] = Field(description="Each value as DuckDB casts it to text.")
    partition_by: ColumnNames = ()
    version: int | None = Field(None, ge=1, description="Its number, if not the next.")

    @model_validator(mode="after")
    def _rows_fit(self) -> Self:
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError("each row needs one value for each column")
        return self


class TypedUpload(TypedData):
    dataset: Name
    mode: Literal["append", "overwrite"] = "overwrite"
    partitions: list[str] | None = Field(None, description="Overwrite only these, each as JSON.")


class SavedPipeline(Strict):
    """A pipeline as it stood. Nothing is run for it, so its destination is given as data."""

    versions: list[Definition] = Field(min_length=1)
    deployed: int | None = Field(None, ge=1)
    enabled: bool = True

    @model_validator(mode="after")
    def _is_one_pipeline(self) -> Self:
        if len({each.name for each in self.versions}) > 1:
            raise ValueError("all versions need the same name")
        if (self.deployed or 1) > len(self.versions):
            raise ValueError("`deployed` is not one of the versions")
        return self


class Start(Strict):
    datasets: dict[Name, CsvData | TypedData | list[TypedData]] = {}
    pipelines: list[SavedPipeline] = []
    setup: list[RecordedCall] = []
