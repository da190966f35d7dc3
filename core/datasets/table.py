"""A table as the engine handles it: columns, and the files that hold the rows."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace

from pydantic import BaseModel

from core.sql.columns import Column
from core.sql.placeholders import Value, Values


def canonical(values: Values) -> str:
    """Partition or run values as text that is equal whenever they are."""
    return json.dumps(values, sort_keys=True, ensure_ascii=False)


def parse_values(text: str) -> dict[str, Value]:
    values: dict[str, Value] = json.loads(text)
    return values


class Origin(BaseModel, frozen=True):
    """What computed a file's rows: a digest of a pipeline's SQL, and the run's values."""

    logic: str
    run_values: str


class DataFile(BaseModel, frozen=True):
    name: str
    rows: int
    size: int
    partition: str
    ranges: dict[str, tuple[str, str, bool]]  # least, greatest, has NULLs; by folded column name
    null_columns: tuple[str, ...] = ()
    origin: Origin | None = None


@dataclass(frozen=True)
class Table:
    columns: tuple[Column, ...]
    partition_by: tuple[str, ...] = ()
    files: tuple[DataFile, ...] = ()

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)

    def holding(self, files: Iterable[DataFile]) -> "Table":
        return replace(self, files=tuple(files))


@dataclass(frozen=True)
class Write:
    """The step from one version to the next. `added` has the next version's columns."""

    added: Table
    removed: tuple[DataFile, ...] = ()

    @property
    def partitions(self) -> list[str]:
        """Every partition that gains or loses rows, so also one that is left empty."""
        return sorted({file.partition for file in (*self.added.files, *self.removed)})
