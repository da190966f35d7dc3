import sqlite3
from contextlib import closing

import pytest

from core.datasets.table import Table
from core.sources.connections.lookup import open_connector, require_connection
from tests.connections.service import Service
from tests.harness import Engine


class Source:
    """A stored connection, read the way that a sync reads it: into Parquet."""

    def __init__(self, engine, arguments):
        self.engine, self.name = engine, engine.call("create_connection", **arguments)["name"]

    @property
    def connector(self):
        with self.engine.workspace.catalog.read() as session:
            return open_connector(self.engine.workspace, require_connection(session, self.name))

    def tables(self, *names):
        found = self.engine.call("discover_tables", connection=self.name, tables=names or None)
        return {table["name"]: table for table in found["tables"]}

    def read(self, table, since=None):
        """The column types, and the rows as DuckDB prints them."""
        store = self.engine.workspace.store
        with store.draft() as folder:
            extract = self.connector.read(table, folder, since)
            with self.engine.workspace.heavy.connection() as connection:
                types = [column.type for column in extract.table.columns]
                assert list(map(str, connection.sql(extract.select).types)) == types
                written = store.write(
                    connection, extract.select, Table(extract.table.stored_columns)
                )
                rows = connection.execute(
                    f"SELECT COLUMNS(*)::VARCHAR FROM ({store.scan(written)})"
                )
                return types, [list(row) for row in rows.fetchall()]


@pytest.fixture
def source(engine):
    return lambda arguments: Source(engine, arguments)


@pytest.fixture
def allowed(tmp_path):
    (folder := tmp_path / "allowed").mkdir()
    return folder


@pytest.fixture
def engine(tmp_path, allowed):
    with Engine(tmp_path / "data", allowed_folders=str(allowed)) as opened:
        yield opened


@pytest.fixture
def lite(source, allowed):
    """A connection to a SQLite file, which `execute` writes."""
    connected = source({"name": "lite", "connector": "sqlite", "config": {"path": "shop.db"}})
    with closing(sqlite3.connect(allowed / "shop.db", isolation_level=None)) as database:
        connected.execute = database.execute
        yield connected


@pytest.fixture
def service():
    with Service() as started:
        yield started
