from contextlib import suppress

import psycopg2.errors
import pytest

from core.operations.basis import Stale
from core.sources.connectors.postgresql.config import PostgreSqlConfig
from core.sources.connectors.postgresql.target import PostgreSqlTarget
from tests.connections.test_postgresql import CASES, rows_for
from tests.harness import eventually, pipeline
from tests.syncs.syncing import ITEMS, Syncing

LARGE = "(SELECT string_agg(md5(n::text), ' ') FROM generate_series(1, 300) n)"


@pytest.fixture
def there(engine, postgres_server):
    database = postgres_server.new_database()
    engine.call("create_connection", **database.connection("there"))
    return database


@pytest.fixture
def sync(engine, postgres, there):
    postgres.execute(ITEMS)
    return lambda *name, **definition: Syncing(
        engine, postgres, *name, target="there", **definition
    )


def arrives(syncing, there, query="SELECT * FROM items ORDER BY 1"):
    wanted = syncing.database.execute(query)

    def is_there():
        status = syncing.status()
        assert status["observed_state"] != "FAILED", status["error"]
        with suppress(psycopg2.errors.UndefinedTable):
            return there.execute(query) == wanted

    eventually(is_there)


def failure(syncing):
    syncing.command("start")
    error = syncing.failure()
    syncing.command("stop")
    return f"{error['code']}: {error['message']}"


def test_every_value_arrives_exactly(sync, postgres, there):
    rows, columns = rows_for(CASES), ", ".join(f"c{n} {c[0]}" for n, c in enumerate(CASES))
    types = "CREATE TYPE mood AS ENUM ('so so'); CREATE DOMAIN price AS numeric(6,2)"
    texts = [given for given, _ in (row[0] for row in rows)]
    postgres.execute(
        f"""{types}; CREATE TABLE t ({columns}, id serial PRIMARY KEY, texts text[] DEFAULT %s);
            INSERT INTO t VALUES {", ".join(["%s"] * len(rows))}""",
        [texts, *(tuple(given for given, _ in row) for row in rows)],
    )
    # One table has the source's own types, and the sync makes the other.
    there.execute(f"{types}; CREATE TABLE t ({columns}, id int PRIMARY KEY, texts text[])")
    sync(tables=["t"], read_mode="snapshot_only").once()
    sync("made", tables=[{"name": "t", "target_table": "new.t"}], read_mode="snapshot_only").once()
    cells = ", ".join(
        f"trim_scale(c{n}::numeric)::text"
        if c[0].startswith(("numeric", "money"))
        else f"c{n}::text"
        for n, c in enumerate(CASES)
    )
    query = f"SELECT {cells}, texts FROM {{}} ORDER BY id"
    for table in ("t", "new.t"):
        assert there.execute(query.format(table)) == postgres.execute(query.format("t"))


def test_changes_follow_with_kept_values_added_columns_and_truncation(sync, postgres, there):
    postgres.execute(f"ALTER TABLE items ADD body text; UPDATE items SET body = {LARGE} || id")
    syncing = sync()
    syncing.command("start")
    arrives(syncing, there)
    for change in (
        "UPDATE items SET id = id + 10; UPDATE items SET id = 14 - id; DELETE FROM items WHERE id = 2",
        "ALTER TABLE items ADD more int DEFAULT 7; DELETE FROM items WHERE id = 1",
        "TRUNCATE items; INSERT INTO items VALUES (8), (9)",
    ):
        postgres.execute(change)
        arrives(syncing, there)
    syncing.command("stop")
    assert there.execute("SELECT progress FROM sluicegate_syncs") == [[{}]]
    postgres.execute("DELETE FROM items WHERE id = 8")
    syncing.command("start")
    arrives(syncing, there)
    syncing.command("stop")


def test_rows_that_are_not_the_syncs_go_only_by_overwrite(sync, postgres, there):
    there.execute("""CREATE TABLE items (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, "NAME" text, mine text);
        INSERT INTO items OVERRIDING SYSTEM VALUE VALUES (1, 'old', 'note'), (50, 'other', 'row')""")
    syncing, held = sync(), 'SELECT id, "NAME", mine FROM items ORDER BY 1'
    syncing.command("start")
    merged = [[1, "bolt", "note"], [2, "nut", None], [3, None, None], [50, "other", "row"]]
    eventually(lambda: there.execute(held) == merged)
    postgres.execute("TRUNCATE items; INSERT INTO items VALUES (4)")
    assert syncing.failure()["code"] == "TARGET_DOES_NOT_FIT"
    syncing.command("stop")
    there.execute("CREATE TABLE child (id int REFERENCES items ON DELETE CASCADE)")
    overwriting = sync("all", write_mode="overwrite")
    assert "would also change `child`" in failure(overwriting)
    assert there.execute(held) == merged
    there.execute("DROP TABLE child")
    overwriting.once()
    assert there.execute(held) == [[4, None, None]]


def test_a_table_that_does_not_fit_is_named_and_left_as_it_was(sync, there):
    syncing = sync(read_mode="snapshot_only")
    for table, saying in {
        "TABLE items (id int PRIMARY KEY, price numeric(9,1))": "`price` of `items`",
        "TABLE items (id int PRIMARY KEY, price int)": "`price` of `items`",
        "TABLE items (id int PRIMARY KEY, name varchar(3))": "`name` of `items`",
        "TABLE items (id int)": "no primary key or unique index on `id`",
        "TABLE items (id int PRIMARY KEY, name text NOT NULL)": "`items` could not be written",
        "VIEW items AS SELECT 1 AS id WHERE false": "is a view",
    }.items():
        there.execute(f"CREATE {table}")
        assert saying in failure(syncing)
        assert there.execute("SELECT * FROM items") == []
        assert not there.execute("SELECT FROM pg_attribute WHERE attname = 'seen'")
        there.execute(f"DROP {table.split()[0]} items")


def test_a_dataset_goes_back_to_a_database(engine, there):
    sql = """SELECT 18446744073709551615::UBIGINT AS "Big %s", [[1], [2, 3]] AS ragged,
        {a: 123456789012345678901234567.123, b: 'x', c: .5::DECIMAL(2,2)} AS nested,
        TIMESTAMP_NS '2026-01-01 00:00:00.000001' AS at"""
    engine.upload("orders", "id\n1\n")
    engine.deploy(pipeline("result", sql))
    definition = {"target": "there", "tables": [{"name": "result"}], "write_mode": "append"}
    engine.call("create_sync", name="back", **definition)
    engine.call("start_sync", name="back")
    eventually(lambda: engine.call("get_sync", name="back")["observed_state"] == "COMPLETED")
    assert there.execute('SELECT "Big %s", ragged, nested::text, at::text FROM result') == [
        [
            *(2**64 - 1, [[1], [2, 3]]),
            '{"a": 123456789012345678901234567.123, "b": "x", "c": 0.5}',
            "2026-01-01 00:00:00.000001",
        ]
    ]


def test_a_server_that_stalled_cannot_deliver_once_another_has_taken_over(postgres):
    stalled, other = (PostgreSqlTarget(PostgreSqlConfig(**postgres.config), "sync") for _ in "ab")
    assert stalled.progress() == other.progress() == {}
    stalled.write(None, None, [], {"step": 1})
    with pytest.raises(Stale):
        other.write(None, None, [], {"step": 1})
    assert other.progress() == {"step": 1}
    with pytest.raises(Stale):
        stalled.write(None, None, [], {"step": 2})
    for step in (2, 3):
        other.write(None, None, [], {"step": step})
    assert other.progress() == {"step": 3}
