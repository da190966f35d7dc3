"""The connector for a SQLite file on the server, under one of the allowed folders."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import Field

from core.datasets.registered.paths import PathNotAllowed, require_allowed
from core.errors import counted
from core.names import Strict
from core.sources.connectors.connector import (
    Connector,
    Extract,
    Since,
    SourceRefused,
    SourceTable,
    SourceUnavailable,
)
from core.sources.connectors.server import CONNECT_SECONDS, TextColumns
from core.sources.connectors.sqlite.discovery import discover, locate
from core.sources.connectors.sqlite.reading import read_table
from core.sql.sandbox import interruptible, stop_if_cancelled


class SqliteConfig(Strict):
    path: str = Field(
        pattern=r"^[^\x00]+$",
        max_length=4096,
        description="A file on the server, under one of SLUICEGATE_ALLOWED_FOLDERS: whole, or "
        "from that folder.",
    )
    text_columns: TextColumns = []


class Sqlite(Connector[SqliteConfig]):
    title = "SQLite"
    config_type = SqliteConfig

    def check(self) -> None:
        self._file()

    def test(self) -> str:
        with self._opened() as connection:
            return f"SQLite, with {counted(len(locate(connection, None)), 'table')}"

    def discover(self, names: Sequence[str] | None = None) -> list[SourceTable]:
        with self._opened() as connection:
            return discover(connection, self.config.text_columns, names, measure=bool(names))

    def declared(self, names: Sequence[str]) -> list[SourceTable]:
        with self._opened() as connection:
            return discover(connection, self.config.text_columns, names, measure=False)

    def read(self, name: str, folder: Path, since: Since | None = None) -> Extract:
        with self._opened() as connection:
            return read_table(connection, self.config.text_columns, name, folder, since)

    def _file(self) -> Path:
        """Found again at every use, since a link can be pointed elsewhere."""
        given = Path(self.config.path)
        places = [folder / given for folder in self.settings.readable_folders] or [given]
        file = require_allowed(self.settings, next(filter(Path.exists, places), places[0]))
        own = self.settings.data_folder.glob("*.db")
        if file.exists() and any(map(file.samefile, own)):  # a hard link, or a second mount
            raise PathNotAllowed(f"`{given}` is Sluicegate's own catalog.")
        return file

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        """Read-only, and in one transaction, so that the types fit the rows."""
        file = self._file()
        if not file.is_file():
            raise SourceUnavailable(f"There is no file at `{self.config.path}`.")
        try:
            connection = sqlite3.connect(f"{file.as_uri()}?mode=ro", CONNECT_SECONDS, uri=True)
            with closing(connection), interruptible(connection):
                connection.execute("PRAGMA trusted_schema = off")
                connection.execute("BEGIN")
                yield connection
        except sqlite3.Error as error:
            stop_if_cancelled()
            said = str(error).partition(" with text ")[0]  # which would quote a value
            raise (SourceUnavailable if "locked" in said else SourceRefused)(
                f"SQLite file `{self.config.path}`: {said}."
            ) from None
