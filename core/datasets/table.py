"""A table as the engine handles it: columns, and the files that hold the rows."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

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
    """What computed a file's rows."""

    pipeline: str
    logic: str  # a digest of its SQL
    run_values: str
    mode: str


class Mask(BaseModel, frozen=True):
    """One part of a mask file, which lists the numbers of rows that are gone from a data file."""

    file: str
    part: int
    rows: int


class Masked(BaseModel, frozen=True):
    base: str
    masks: tuple[Mask, ...]


class DataFile(BaseModel, frozen=True):
    name: str
    rows: int
    size: int
    partition: str
    schema_digest: str
    ranges: dict[str, tuple[str, str, bool]]  # least, greatest, has NULLs; by folded column name
    null_columns: tuple[str, ...] = ()
    origin: Origin | None = None
    masked: Masked | None = None  # it is then another file less some rows, and its name no path

    @property
    def stored_in(self) -> str:
        return self.masked.base if self.masked else self.name

    @property
    def masks(self) -> tuple[Mask, ...]:
        return self.masked.masks if self.masked else ()


class OutsideFile(DataFile, frozen=True):
    """Holds rows that are read in place. Its name is no path, so discarding it removes nothing."""

    path: str


@dataclass(frozen=True)
class Table:
    columns: tuple[Column, ...]
    partition_by: tuple[str, ...] = ()
    files: tuple[DataFile, ...] = ()
    in_place: bool = False  # its rows can change without the catalog knowing

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)

    @property
    def file_names(self) -> list[str]:
        return [file.name for file in self.files]

    @property
    def schema_digest(self) -> str:
        return _digest(self.columns)

    def holding(self, files: Iterable[DataFile]) -> "Table":
        return Table(self.columns, self.partition_by, tuple(files), self.in_place)


@lru_cache(maxsize=1024)
def _digest(columns: tuple[Column, ...]) -> str:
    described = [(column.name, column.type) for column in columns]
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Write:
    """The step from one version to the next. `added` has the next version's columns."""

    added: Table
    removed: tuple[DataFile, ...] = ()

    @classmethod
    def between(cls, before: Table, after: Table) -> "Write":
        old, new = set(before.file_names), set(after.file_names)
        added = after.holding(file for file in after.files if file.name not in old)
        return cls(added, tuple(file for file in before.files if file.name not in new))

    @property
    def partitions(self) -> list[str]:
        """Every partition that gains or loses rows, so also one that is left empty."""
        return sorted({file.partition for file in (*self.added.files, *self.removed)})

    def applied_to(self, before: Table | None) -> Table:
        gone = {file.name for file in self.removed}
        staying = (file for file in (before.files if before else ()) if file.name not in gone)
        return self.added.holding([*staying, *self.added.files])
