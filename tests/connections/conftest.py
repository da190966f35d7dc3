import pytest

from core.datasets.table import Table
from core.sources.connections.lookup import open_connector, require_connection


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
