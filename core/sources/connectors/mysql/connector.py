"""The connector for MySQL and MariaDB."""

import ssl
from collections.abc import Sequence
from pathlib import Path

from core.sources.connectors.capture import Capture
from core.sources.connectors.connector import Extract, Since, SourceTable
from core.sources.connectors.mysql.config import MySqlConfig
from core.sources.connectors.mysql.discovery import discover
from core.sources.connectors.mysql.driver import connected, require_pymysql, rows_of
from core.sources.connectors.mysql.reading import begin_reading, read_table
from core.sources.connectors.server import ServerConnector


class MySql(ServerConnector[MySqlConfig]):
    title = "MySQL or MariaDB"
    config_type = MySqlConfig
    captures_changes = True

    def check(self) -> None:
        require_pymysql()

    def test(self) -> str:
        with connected(self.config) as connection:
            [(version,)] = rows_of(connection, "SELECT version()")
            privacy = "with" if isinstance(connection._sock, ssl.SSLSocket) else "without"
        product = "MariaDB" if "MariaDB" in version else "MySQL"
        return f"{product} {version.split('-')[0]}, {privacy} TLS"

    def discover(self, names: Sequence[str] | None = None) -> list[SourceTable]:
        with connected(self.config) as connection:
            return discover(connection, self.config, names)

    def declared(self, names: Sequence[str]) -> list[SourceTable]:
        with connected(self.config) as connection:
            return discover(connection, self.config, names, measure=False)

    def read(self, name: str, folder: Path, since: Since | None = None) -> Extract:
        with connected(self.config) as connection:
            begin_reading(connection)
            return read_table(connection, self.config, name, folder, since)

    def capture(self, label: str) -> Capture:
        require_pymysql()
        from core.sources.connectors.mysql.capture import MySqlCapture

        return MySqlCapture(self.config)
