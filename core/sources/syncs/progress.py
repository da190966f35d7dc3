"""How far a sync has come. It is stored in the transaction that stores the rows."""

import hashlib
import json
from collections.abc import Container
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel

from core.sources.connectors.capture import Position
from core.sources.connectors.connector import SourceTable
from core.sources.syncs.definition import SyncDefinition, SyncedTable


class TableProgress(BaseModel, frozen=True):
    way: str  # a digest of how it was read and written
    layout: SourceTable
    rows: int = 0
    position: Position | None = None
    only_changes: bool = False  # it has had no snapshot
    cursor: str | None = None
    origin: str = ""  # a digest of the place in which the cursor was read
    round: datetime | None = None  # when the last round of snapshots that read it was due

    @property
    def goes_on(self) -> bool:
        """Whether the next delivery builds on the last, and is not the whole table again."""
        return bool(self.position or self.cursor)


class Progress(BaseModel, frozen=True):
    generation: int = 0  # moves when progress is dropped, which a target's copy does not know
    step: int = 0
    tables: dict[str, TableProgress] = {}

    def cleared(self) -> Self:
        return type(self)(generation=self.generation + 1)

    def only(self, names: Container[str]) -> Self:
        tables = {name: each for name, each in self.tables.items() if name in names}
        return self.model_copy(update={"tables": tables, "step": self.step + 1})

    def under(self, definition: SyncDefinition) -> Self:
        """Without what does not hold for this definition."""
        ways = {table.name: way_of(definition, table) for table in definition.tables}
        return self.only({n for n, each in self.tables.items() if each.way == ways.get(n)})

    def moved(self, tables: dict[str, TableProgress]) -> Self:
        return self.model_copy(update={"tables": self.tables | tables, "step": self.step + 1})

    def missing_from(self, in_target: dict[str, Any]) -> list[str]:
        """The tables that would go on from rows which this target has not had."""
        theirs = self.model_validate(in_target)
        had = theirs.tables if theirs.generation == self.generation else {}
        return [
            name
            for name, each in self.tables.items()
            if each.goes_on and (name not in had or had[name].rows < each.rows)
        ]

    def or_later(self, in_target: dict[str, Any]) -> Self:
        """The target commits first, so after a crash its copy can be a step ahead."""
        theirs = self.model_validate(in_target)
        return theirs if theirs.generation == self.generation and theirs.step > self.step else self


def way_of(definition: SyncDefinition, table: SyncedTable) -> str:
    """Progress made under another definition holds only where this is the same."""
    said = (
        *(definition.connection, definition.target, definition.write_mode),
        *(definition.captures_changes, definition.partition_by_sync_time),
        *(definition.destination_of(table), table.cursor, table.keys),
    )
    return digest(said)


def digest(said: object) -> str:
    return hashlib.sha256(json.dumps(said).encode()).hexdigest()[:16]
