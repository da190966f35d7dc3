"""What an export gathers on its way: rows within its limits, and notes on what it left out."""

from dataclasses import dataclass, field

from assistant.entries import Json
from core.catalog.tables import Dataset
from core.datasets.table import Table
from core.errors import LimitExceeded
from core.sql.results import Rows, fetch
from core.workspace import Workspace
from prompts import as_json

MAX_ROWS = 2000
MAX_CHARACTERS = 2_000_000


@dataclass
class Notebook:
    workspace: Workspace
    notes: dict[str, None] = field(default_factory=dict)
    exact: bool = True  # whether a replay computes the very rows that the workspace did
    _characters: int = 0

    def note(self, text: str) -> None:
        self.notes[text] = None

    def doubt(self, text: str) -> None:
        self.note(text)
        self.exact = False

    def count(self, part: object) -> None:
        self._characters += len(as_json(part))
        if self._characters > MAX_CHARACTERS:
            raise LimitExceeded(f"A transcript may hold up to {MAX_CHARACTERS:,} characters.")

    def rows(self, table: Table, cells: str = "*") -> Rows:
        with self.workspace.interactive.connection() as connection:
            select = f"SELECT {cells} FROM ({self.workspace.store.scan(table)})"
            found = fetch(connection, select, MAX_ROWS)
        self.count(found.rows)
        return found

    def typed(self, dataset: Dataset, table: Table) -> Json:
        """Values go as text beside their types, so nothing has to be guessed again."""
        if dataset.restricted:
            self.doubt(f"`{dataset.name}` is restricted, so its rows are left out.")
            table = table.holding([])
        elif table.rows > MAX_ROWS:
            self.doubt(f"`{dataset.name}` is cut to its first {MAX_ROWS:,} rows.")
        data: Json = {"columns": {column.name: column.type for column in table.columns}}
        if table.partition_by:
            data["partition_by"] = list(table.partition_by)
        return data | {"rows": self.rows(table, "CAST(COLUMNS(*) AS VARCHAR)").rows}
