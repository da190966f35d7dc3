"""An external dataset's table as its source has it now.

The connector copies the rows to a scratch file, so SQL itself never reaches past the sandbox.
"""

import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from cachetools import LRUCache
from pydantic import BaseModel

from core.catalog.tables import Dataset
from core.datasets.lookup import layout_of
from core.datasets.registered.reading import lasting_while_held
from core.datasets.store import Store
from core.datasets.table import Table
from core.errors import Refusal, listed
from core.sources.connections.lookup import open_connector, require_connection
from core.sources.connections.tables import Connection
from core.sources.connectors.connector import Extract
from core.sql.columns import Column, UnsupportedType
from core.sql.quoting import identifier, string
from core.sql.sandbox import stop_if_cancelled

if TYPE_CHECKING:
    from core.workspace import Workspace

_COPIES_KEPT = 64
_REFRESH = "To take the table's present columns, press Refresh columns (`refresh_dataset`)."


class SourceChanged(Refusal):
    """A table no longer has the columns of its external dataset."""

    status = 409


class ExternalSource(BaseModel, frozen=True):
    connection: str
    table: str
    cache_seconds: int = 0


@dataclass
class _Copy:
    lock: threading.Lock = field(default_factory=threading.Lock)
    table: Table | None = None
    begun_at: float = 0


class ExternalTables:
    def __init__(self, scratch: Path) -> None:
        self._store = Store.of_copies(scratch, "external")
        self._copies: LRUCache[object, _Copy] = LRUCache(_COPIES_KEPT)
        self._lock = threading.Lock()

    def table(self, workspace: "Workspace", dataset: Dataset) -> Table:
        """Readers who wait for one copy to end share the next."""
        source, asked_at = ExternalSource.model_validate(dataset.location), time.monotonic()
        with workspace.catalog.read() as session:
            connection = require_connection(session, source.connection)
        key = (dataset.id, dataset.schema_version, connection.id, connection.revision)
        with self._lock:
            copy = self._copies.setdefault(key, _Copy())
        while not copy.lock.acquire(timeout=0.05):
            stop_if_cancelled()
        try:
            if copy.table is None or copy.begun_at <= asked_at - source.cache_seconds:
                begun_at, columns = time.monotonic(), layout_of(dataset).columns
                copy.table = self.read(workspace, connection, source.table, columns)
                copy.begun_at = begun_at
            return copy.table
        finally:
            copy.lock.release()

    def read(
        self,
        workspace: "Workspace",
        connection: Connection,
        name: str,
        columns: tuple[Column, ...] | None = None,
    ) -> Table:
        """With these columns, or else with its own."""
        connector = open_connector(workspace, connection)
        with self._store.draft_folder() as folder:
            extract = connector.read(name, folder)
            if not (columns := columns or extract.table.stored_columns):
                raise UnsupportedType(f"`{name}` has no records yet, so its columns are not known.")
            select = _fitted(extract, columns, may_lack=not connector.declares_columns)
            with workspace.heavy.connection() as database:
                table = self._store.write(database, select, Table(columns, in_place=True))
        return lasting_while_held(self._store, table)


def _fitted(extract: Extract, columns: tuple[Column, ...], may_lack: bool) -> str:
    """A column that was added is left out, and a value of another type must survive the cast."""
    types = {column.name: column.type for column in extract.table.columns}
    if (gone := [each.name for each in columns if each.name not in types]) and not may_lack:
        raise SourceChanged(f"`{extract.table.name}` no longer has {listed(gone)}.", hint=_REFRESH)
    cells = (f"{_cell(each, types.get(each.name))} AS {identifier(each.name)}" for each in columns)
    return f"SELECT {', '.join(cells)} FROM ({extract.select})"


def _cell(column: Column, found_type: str | None) -> str:
    name = identifier(column.name)
    if found_type == column.type:
        return name
    if found_type is None:
        return f"CAST(NULL AS {column.type})"
    value = f"TRY_CAST({name} AS {column.type})"
    misfit = f"Column `{column.name}` now has a value that {column.type} cannot hold. {_REFRESH}"
    is_exact = f"TRY_CAST({value} AS {found_type}) IS NOT DISTINCT FROM {name}"
    return f"CASE WHEN {is_exact} THEN {value} ELSE error({string(misfit)}) END"
