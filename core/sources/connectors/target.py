"""A database that a sync writes to."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.errors import Refusal
from core.sources.connectors.capture import Changes, PositionLost
from core.sources.connectors.connector import SourceTable
from core.sql.sandbox import Connection


class TargetDoesNotFit(Refusal):
    """A table in the target cannot take the rows without a change that nobody asked for."""

    status = 409


def rows_lost(cause: str) -> PositionLost:
    return PositionLost(
        f"{cause}, so it lacks rows that were delivered.",
        hint="Stop the sync without keeping its state, and start it, to deliver them afresh.",
    )


@dataclass(frozen=True)
class Delivery:
    """Changes for the table that `table` names. Without a key, its rows are appended."""

    table: SourceTable
    changes: Changes
    overwrites: bool = False  # `changes.truncated` may remove rows that the sync did not write
    supersedes: bool = False  # it takes the place of what the sync wrote in an earlier run
    continues: bool = False  # it builds on earlier deliveries, so their table must still be there


class Target(ABC):
    @abstractmethod
    def progress(self) -> dict[str, Any]:
        """What the last `write` stored, or nothing. A `write` by anyone who asked before this
        must then raise `Stale`: it comes from a server that stalled past its lease."""

    @abstractmethod
    def write(
        self,
        connection: Connection,
        folder: Path,
        deliveries: Sequence[Delivery],
        progress: Mapping[str, Any],
    ) -> None:
        """One transaction: makes missing tables and columns, changes the rows, and stores the
        sync's progress, so that nothing is delivered twice."""

    @abstractmethod
    def release(self) -> None:
        """Forgets the progress. The rows stay, and are still known as the sync's own."""
