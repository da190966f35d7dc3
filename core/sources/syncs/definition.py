"""What a sync copies, where to, and when."""

from collections import Counter
from enum import StrEnum
from typing import Annotated, Self

from pydantic import Field, model_validator

from core.errors import listed
from core.names import Name, Strict, suggest_name
from core.timetable import Timetable

MAX_TABLES = 500
SYNC_DAY = "dt"

SourceName = Annotated[str, Field(min_length=1, max_length=300, pattern=r"^[^\x00]+$")]


class ReadMode(StrEnum):
    SNAPSHOT_ONLY = "snapshot_only"
    SNAPSHOT_AND_CDC = "snapshot_and_cdc"
    CDC_ONLY = "cdc_only"


class WriteMode(StrEnum):
    UPSERT = "upsert"
    APPEND = "append"
    OVERWRITE = "overwrite"


class SyncedTable(Strict):
    name: SourceName = Field(description="As `discover_tables` gives it, or a dataset's name.")
    dataset: Name | None = Field(None, description="By default, named after the table.")
    target_table: SourceName | None = Field(None, description="In the target. By default, `name`.")
    cursor: SourceName | None = Field(
        None, description="A rising column. Each snapshot then reads only the newer rows."
    )
    keys: list[SourceName] = Field([], description="What a dataset's rows are upserted by.")

    @property
    def dataset_name(self) -> str:
        return self.dataset or suggest_name(self.name)


class SyncDefinition(Strict):
    name: Name
    connection: Name | None = Field(None, description="Without one, `tables` names datasets.")
    target: Name | None = Field(None, description="A connection to write to, not datasets.")
    tables: list[SyncedTable] = Field(min_length=1, max_length=MAX_TABLES)
    read_mode: ReadMode | None = Field(
        None,
        description="By default `snapshot_and_cdc`, if the connector can capture changes and "
        "nothing else here asks for snapshots.",
    )
    write_mode: WriteMode = Field(WriteMode.UPSERT, description="`append` is for insert-only.")
    schedule: Timetable | None = Field(None, description="Of snapshots. Without one, it runs once.")
    partition_by_sync_time: bool = Field(False, description="Adds `dt`, the snapshot's day.")

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if fault := self._fault_of_ends() or self._fault_of_modes():
            raise ValueError(fault)
        destinations = [self.destination_of(table) for table in self.tables]
        for names in ([table.name for table in self.tables], destinations):
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(f"the tables name {listed(repeated)} more than once")
        return self

    def _fault_of_ends(self) -> str | None:
        if not (self.connection or self.target):
            return "give a `connection` to read from, a `target` to write to, or both"
        if self.target and any(table.dataset for table in self.tables):
            return "with a `target`, a table goes to `target_table`, not to `dataset`"
        if not self.target and any(table.target_table for table in self.tables):
            return "`target_table` needs a `target`"
        if self.connection and any(table.keys for table in self.tables):
            return "`keys` is for a dataset: a table's primary key is discovered"
        same_place = any(table.name == self.destination_of(table) for table in self.tables)
        if self.target and self.target == self.connection and same_place:
            return "a table would be copied onto itself: give it another `target_table`"
        if self.partition_by_sync_time and self.target:
            return "`partition_by_sync_time` is for datasets, not for a `target`"
        return None

    def _fault_of_modes(self) -> str | None:
        has_cursor = any(table.cursor for table in self.tables)
        if self.captures_changes and self._asks_for_snapshots:
            return (
                "change capture takes no `schedule`, `cursor`, `partition_by_sync_time` or "
                "`overwrite`, and needs a `connection`: use `read_mode: snapshot_only`"
            )
        if has_cursor and self.write_mode == WriteMode.OVERWRITE:
            return "a `cursor` reads only the newer rows, so `overwrite` would lose the others"
        if has_cursor and self.target and self.write_mode == WriteMode.APPEND:
            return "a `cursor` reads its last rows again, so a `target` needs `upsert`"
        return None

    @property
    def _asks_for_snapshots(self) -> bool:
        return bool(
            self.schedule
            or self.partition_by_sync_time
            or self.write_mode == WriteMode.OVERWRITE
            or not self.connection
            or any(table.cursor for table in self.tables)
        )

    @property
    def captures_changes(self) -> bool:
        return self.read_mode in (ReadMode.SNAPSHOT_AND_CDC, ReadMode.CDC_ONLY)

    @property
    def mirrors(self) -> bool:
        """Whether a captured table's destination is to hold its rows and no others."""
        return self.read_mode == ReadMode.SNAPSHOT_AND_CDC and self.write_mode == WriteMode.UPSERT

    @property
    def datasets_written(self) -> list[str]:
        return [] if self.target else [table.dataset_name for table in self.tables]

    @property
    def datasets_read(self) -> list[str]:
        return [] if self.connection else [table.name.lower() for table in self.tables]

    def upserts(self, table: SyncedTable) -> bool:
        """A whole snapshot takes the place of a dataset's rows, and needs no key for that."""
        in_part = bool(self.captures_changes or table.cursor or self.target)
        return in_part and self.write_mode == WriteMode.UPSERT

    def destination_of(self, table: SyncedTable) -> str:
        return (table.target_table or table.name) if self.target else table.dataset_name

    def settled(self, *, can_capture: bool) -> Self:
        """With every default spelled out, as it is stored."""
        capturing = can_capture and not self._asks_for_snapshots
        usual = ReadMode.SNAPSHOT_AND_CDC if capturing else ReadMode.SNAPSHOT_ONLY
        field = "target_table" if self.target else "dataset"
        tables = [
            each.model_copy(update={field: self.destination_of(each)}) for each in self.tables
        ]
        return self.model_copy(update={"read_mode": self.read_mode or usual, "tables": tables})
