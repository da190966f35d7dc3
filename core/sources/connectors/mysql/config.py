"""The settings of a MySQL or MariaDB connection."""

from pydantic import Field

from core.sources.connectors.server import ServerConfig


class MySqlConfig(ServerConfig):
    port: int = Field(3306, ge=1, le=65535)
