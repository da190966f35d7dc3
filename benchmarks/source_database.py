"""A PostgreSQL server on loopback, with a table of purchases for syncs to read."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import psycopg2

from benchmarks import inputs as files
from benchmarks.jobs import DATABASE_FILE, PURCHASES, digest_sql
from benchmarks.scenario import Bench
from tests.databases import PostgresServer

EQUAL = "what the source holds"


@contextmanager
def running(bench: Bench) -> Iterator[None]:
    with PostgresServer() as server:
        database = server.new_database()
        columns = ", ".join(map(" ".join, PURCHASES.columns.items()))
        database.execute(f"CREATE TABLE {PURCHASES.name} ({columns}, PRIMARY KEY (id))")
        (bench.folder / DATABASE_FILE).write_text(json.dumps(database.config))
        with closing(connect(bench.folder)) as connection:
            version = connection.get_parameter_status("server_version").split()[0]
        bench.versions["postgresql"] = {"PostgreSQL": version}
        yield


def connect(inputs: Path) -> "psycopg2.extensions.connection":
    connection = psycopg2.connect(**json.loads((inputs / DATABASE_FILE).read_text()))
    connection.autocommit = True
    return connection


def fill(inputs: Path, step: int) -> str:
    digest = files.load(inputs, step)
    with closing(connect(inputs)) as connection, PURCHASES.csv(inputs).open() as rows:
        cursor = connection.cursor()
        cursor.execute(f"TRUNCATE {PURCHASES.name}")
        cursor.copy_expert(f"COPY {PURCHASES.name} FROM STDIN (FORMAT csv, HEADER)", rows)
        cursor.execute(f"VACUUM ANALYZE {PURCHASES.name}")
        cursor.execute("CHECKPOINT")
    return digest


def fill_once(inputs: Path, step: int) -> str:
    """For a trial that changes the table itself, and then compares its copy with it."""
    if not step:
        fill(inputs, step)
    return EQUAL


def digest(inputs: Path) -> str:
    with closing(connect(inputs)) as connection, PURCHASES.csv(inputs).open("w") as rows:
        dump = f"COPY {PURCHASES.name} TO STDOUT (FORMAT csv, HEADER)"
        connection.cursor().copy_expert(dump, rows)
    return str(duckdb.sql(digest_sql(PURCHASES.scan(inputs))).fetchall()[0][0])
