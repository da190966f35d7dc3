"""Where a sync's rows go: datasets, or a target database."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from core.datasets.table import Table
from core.sources.connectors.capture import Changes
from core.sources.connectors.connector import SourceTable
from core.sources.syncs.assignment import Assignment
from core.sources.syncs.definition import SyncedTable
from core.sources.syncs.progress import Progress
from core.sql.sandbox import Connection


@dataclass(frozen=True)
class Landed:
    """A snapshot's rows, in files of the store that nothing lists yet."""

    table: SyncedTable
    layout: SourceTable
    rows: Table
    day: str | None  # the partition that they make


@dataclass(frozen=True)
class Changed:
    table: SyncedTable
    layout: SourceTable
    changes: Changes


class Destination(ABC):
    """Its writes store the given progress with the rows, or neither."""

    def __init__(self, work: Assignment) -> None:
        self.work, self.store = work, work.workspace.store

    @abstractmethod
    def progress(self) -> Progress:
        """What has been delivered in the way of this definition, and is still there."""

    def is_read_again(self, table: SyncedTable) -> bool:
        """Whether its snapshot stands for changes that the log cannot give."""
        return self.work.definition.captures_changes and table.name in self.work.progress.tables

    @abstractmethod
    def new_rows(
        self, connection: Connection, table: SyncedTable, rows: str, layout: Table
    ) -> tuple[str, Table]:
        """A query for what to store of a snapshot, and its columns."""

    @abstractmethod
    def store_snapshot(
        self, connection: Connection, folder: Path, landed: Landed, progress: Progress, said: str
    ) -> None:
        """It keeps or discards the landed files."""

    @abstractmethod
    def store_changes(
        self, connection: Connection, folder: Path, changed: Sequence[Changed], progress: Progress
    ) -> None: ...
