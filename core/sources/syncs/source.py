"""What a sync's snapshots read: a connection's tables, or datasets."""

from dataclasses import dataclass
from pathlib import Path

from core.catalog.tables import Dataset
from core.datasets.lookup import layout_of, require_dataset
from core.restricted.access import DatasetRestricted
from core.sources.connectors.connector import (
    AnyConnector,
    Extract,
    Since,
    SourceColumn,
    SourceTable,
)
from core.sources.connectors.spool import narrowed
from core.sources.syncs.definition import SyncedTable
from core.sources.syncs.progress import digest
from core.sql.columns import find_column
from core.workspace import Workspace


@dataclass(frozen=True)
class Source:
    workspace: Workspace
    connector: AnyConnector | None

    @property
    def declares_columns(self) -> bool:
        return self.connector is None or self.connector.declares_columns

    @property
    def origin(self) -> str:
        """A digest, since a URL can hold a key."""
        return digest(self.connector.place) if self.connector else ""

    def discover(self, tables: list[SyncedTable]) -> list[SourceTable]:
        if self.connector:
            return self.connector.discover([table.name for table in tables])
        return [_as_table(self._dataset(table), table) for table in tables]

    def read(self, table: SyncedTable, folder: Path, since: Since | None) -> Extract:
        if self.connector:
            return self.connector.read(table.name, folder, since)
        dataset = self._dataset(table)
        rows = self.workspace.store.scan(self.workspace.table(dataset))
        return narrowed(Extract(_as_table(dataset, table), rows), since)

    def _dataset(self, table: SyncedTable) -> Dataset:
        with self.workspace.catalog.read() as session:
            dataset = require_dataset(session, table.name.lower())
        if dataset.restricted:  # checked at every snapshot, since a restriction can come later
            raise DatasetRestricted(
                f"`{dataset.name}` is restricted, so no sync copies it out.",
                hint="Any editor could read the copy through the connection.",
            )
        return dataset


def _as_table(dataset: Dataset, table: SyncedTable) -> SourceTable:
    columns = layout_of(dataset).columns
    return SourceTable(
        name=table.name,
        columns=[SourceColumn(**vars(each), source_type=each.type) for each in columns],
        key=[find_column(columns, key, "to upsert by").name for key in table.keys],
        estimated_rows=dataset.rows,
    )
