"""The settings of a PostgreSQL connection."""

from pydantic import Field

from core.sources.connectors.server import ServerConfig


class PostgreSqlConfig(ServerConfig):
    port: int = Field(5432, ge=1, le=65535)
