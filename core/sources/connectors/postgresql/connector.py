"""The PostgreSQL connector."""

from collections.abc import Sequence
from pathlib import Path

from core.sources.connectors.capture import Capture
from core.sources.connectors.connector import Extract, Since, SourceTable
from core.sources.connectors.postgresql.config import PostgreSqlConfig
from core.sources.connectors.postgresql.discovery import discover
from core.sources.connectors.postgresql.driver import connected, require_psycopg, rows_of
from core.sources.connectors.postgresql.reading import read_table
from core.sources.connectors.postgresql.target import PostgreSqlTarget
from core.sources.connectors.server import ServerConnector
from core.sources.connectors.target import Target


class PostgreSql(ServerConnector[PostgreSqlConfig]):
    title = "PostgreSQL"
    config_type = PostgreSqlConfig
    captures_changes = True
    is_target = True

    def check(self) -> None:
        require_psycopg()

    def test(self) -> str:
        with connected(self.config) as connection:
            [(version,)] = rows_of(connection, "SHOW server_version")
            privacy = "with" if connection.info.ssl_in_use else "without"
        return f"PostgreSQL {version.split()[0]}, {privacy} TLS"

    def discover(self, names: Sequence[str] | None = None) -> list[SourceTable]:
        with connected(self.config) as connection:
            return discover(connection, self.config, names)

    def declared(self, names: Sequence[str]) -> list[SourceTable]:
        with connected(self.config) as connection:
            return discover(connection, self.config, names, measure=False)

    def read(self, name: str, folder: Path, since: Since | None = None) -> Extract:
        with connected(self.config) as connection:
            rows_of(connection, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            return read_table(connection, self.config, name, folder, since)

    def capture(self, label: str) -> Capture:
        require_psycopg()
        from core.sources.connectors.postgresql.capture import PostgreSqlCapture

        return PostgreSqlCapture(self.config, label)

    def target(self, label: str) -> Target:
        return PostgreSqlTarget(self.config, label)
