"""Change capture: a snapshot at a position in a database's log, and the changes after it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from core.errors import Refusal
from core.sources.connectors.connector import Extract, SourceTable

Position = dict[str, Any]  # JSON, which only the connector that made it understands

# The columns that `Changes.select` has after the table's own.
DELETED = "__sluicegate_deleted"  # BOOLEAN. Only the key has values then.
KEPT = "__sluicegate_kept"  # VARCHAR[] or NULL: the columns that keep their stored values
WAS = "__sluicegate_was"  # a STRUCT of the key under which those values are stored


def own_part(position: Position, table: str) -> Position:
    """Of a position's `tables`, if it has them, each table needs to keep only its own entry."""
    if "tables" not in position:
        return position
    return position | {"tables": {table: position["tables"][table]}}


class CaptureUnavailable(Refusal):
    """The database, the user or a table is not set up for change capture."""

    status = 409


class PositionLost(Refusal):
    """The database no longer has its log from the sync's position."""


class NotInsertOnly(Refusal):
    """A table that a sync appends had a row updated or deleted."""


class ValueNeverSent(Refusal):
    """An update left a large value out as unchanged, and the destination does not have the row."""

    @classmethod
    def to(cls, table: str, destination: str) -> Self:
        return cls(
            f"A row of `{table}` was updated without its large, unchanged values, and "
            f"{destination} does not have that row.",
            hint="Use `read_mode: snapshot_and_cdc`, then stop the sync without keeping its "
            "state, and start it.",
        )


@dataclass(frozen=True)
class Changes:
    """What a batch does to one table: a row for each key, or for each insert when appending.

    Only with `keeps_values` need it have KEPT and WAS. They refer to rows from before the batch.
    """

    select: str  # DuckDB SQL over files in the batch's folder
    count: int  # the changes that the database reported
    truncated: bool = False  # every earlier row goes first
    keeps_values: bool = False


@dataclass(frozen=True)
class Batch:
    """Whole transactions. It may have no changes, when only other tables were written."""

    position: Position
    changes: Mapping[str, Changes]
    committed_at: datetime | None = None  # of its last transaction
    # The next transaction has other columns than these tables had, so the stream ends here.
    reshaped: Sequence[str] = ()


class Snapshot(ABC):
    position: Position

    @abstractmethod
    def read(self, name: str, folder: Path) -> Extract: ...


class Stream(ABC):
    @abstractmethod
    def next_batch(self, folder: Path, seconds: float) -> Batch | None:
        """All that has arrived, up to a bounded size. It waits for the first, or gives None."""

    @abstractmethod
    def acknowledge(self, position: Position) -> None:
        """All up to here is stored durably, so the database may drop its log.

        It must be the latest batch's position, and that position must itself be stored.
        """


class Capture(ABC):
    @abstractmethod
    def check(self, tables: Sequence[SourceTable], *, inserts_only: bool) -> None:
        """Refuses what cannot be captured. It changes nothing in the database."""

    @abstractmethod
    def prepare(self, tables: Sequence[SourceTable], *, inserts_only: bool, fresh: bool) -> None:
        """Has the database keep these tables' changes from now on. It can be repeated.

        Unless `fresh`, the sync holds positions, and what was kept for it must still be there.
        """

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[Snapshot]:
        """The database as it is now. It is never asked for while a stream is open."""

    @abstractmethod
    def follow(
        self, tables: Sequence[tuple[SourceTable, Position]], *, inserts_only: bool
    ) -> AbstractContextManager[Stream]:
        """Each table's changes after its own position, once each and in order.

        No batch's position is before any of the given ones.
        """

    @abstractmethod
    def retained_bytes(self) -> int | None:
        """How much log the database holds back for this sync."""

    @abstractmethod
    def release(self) -> None:
        """Removes all that `prepare` made. It can be repeated."""
