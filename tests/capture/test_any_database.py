"""What holds for change capture from every database."""

import random
import threading
import tracemalloc
from contextlib import closing, suppress

import psycopg2
import pymysql
import pytest

from core.sources.connectors import following
from core.sources.connectors.capture import NotInsertOnly
from core.sources.connectors.connector import SourceUnavailable
from tests.harness import eventually

TABLE = "CREATE TABLE t (id int PRIMARY KEY, n int, a text, b text)"


@pytest.fixture(params=["postgres", "mariadb"])
def database(request):
    return request.getfixturevalue(request.param)


def random_statement(dice, tables):
    table, key, other = dice.choice(tables), dice.randrange(12), dice.randrange(12)
    # The long ones are past the size that PostgreSQL keeps in a row.
    text = dice.choice(["NULL", "''", f"'{key}'", *[f"'{dice.randbytes(3000).hex()}'"] * 3])
    statements = {
        f"INSERT INTO {table} VALUES ({key}, 0, {text}, {text})": 12,
        f"UPDATE {table} SET n = n + 1 WHERE id >= {key}": 6,
        f"UPDATE {table} SET {dice.choice('ab')} = {text} WHERE id = {key}": 6,
        f"UPDATE {table} SET id = {other} WHERE id = {key}": 12,
        f"DELETE FROM {table} WHERE id = {key}": 5,
        f"TRUNCATE {table}": 0.3,
    }
    return dice.choices(list(statements), list(statements.values()))[0]


def random_transaction(dice, cursor, tables):
    cursor.execute("BEGIN")
    for _ in range(dice.randrange(1, 12)):
        statement = random_statement(dice, tables)
        if statement.startswith("TRUNCATE"):  # which commits in MySQL
            cursor.execute(statement)
            break
        cursor.execute("SAVEPOINT s")
        try:
            cursor.execute(statement)
        except (psycopg2.IntegrityError, pymysql.IntegrityError):
            cursor.execute("ROLLBACK TO SAVEPOINT s")
    cursor.execute("COMMIT" if dice.random() < 0.9 else "ROLLBACK")


@pytest.mark.parametrize(("seed", "memory"), [(1, 1 << 20), (2, 1)])
def test_random_transactions_folded_in_batches_equal_the_source(
    database, replicate, monkeypatch, seed, memory
):
    monkeypatch.setattr(following, "MEMORY_BYTES", memory)
    database.execute(f"{TABLE}; {TABLE.replace(' t ', ' u ')}")
    dice, replica = random.Random(seed), replicate(database, "t", "u")
    with closing(database.connect()) as connection, connection.cursor() as cursor:
        for _ in range(8):
            for _ in range(dice.randrange(1, 12)):
                random_transaction(dice, cursor, ["t", "u"])
            if dice.random() < 0.3:  # a crash between reading and storing
                replica.pull(store=False)
                replica.start()
            replica.settle()
    assert len(replica.batches) >= 7


def test_snapshots_taken_during_writes_join_their_changes_with_no_gap_or_repeat(
    database, replicate
):
    database.execute("CREATE TABLE t (n int); CREATE TABLE u (n int)")
    done, written = threading.Event(), []

    def write():
        with closing(database.connect()) as connection, connection.cursor() as cursor:
            while not done.wait(0.001):
                cursor.execute(f"INSERT INTO {'tu'[len(written) % 2]} VALUES ({len(written)})")
                written.append(None)

    def write_more():
        least = len(written) + 20
        eventually(lambda: len(written) > least)

    (writer := threading.Thread(target=write)).start()
    try:
        write_more()
        replica = replicate(database, "t", inserts_only=True)
        write_more()
        replica.names.append("u")  # whose snapshot is later than the position of `t`
        replica.start()
        write_more()
        replica.pull()
        replica.start()
    finally:
        done.set()
        writer.join()
    replica.settle()
    assert len(replica.rows["t"]) + len(replica.rows["u"]) == len(written)


@pytest.mark.parametrize("change", ["UPDATE t SET n = 2", "DELETE FROM t", "TRUNCATE t"])
def test_appending_refuses_anything_but_inserts(database, replicate, change):
    database.execute(f"{TABLE}; INSERT INTO t (id) VALUES (1)")
    replica = replicate(database, "t", inserts_only=True)
    database.execute(change)
    with pytest.raises(NotInsertOnly, match="`t`"):
        eventually(lambda: replica.pull() and False)


def test_an_added_column_has_its_table_read_again_with_no_later_change(
    database, replicate, monkeypatch
):
    monkeypatch.setattr(following, "WATCH_SECONDS", 0.01)
    database.execute(f"{TABLE}; CREATE TABLE u (id int PRIMARY KEY)")
    replica = replicate(database, "t", "u")
    database.execute("INSERT INTO t (id) VALUES (1); INSERT INTO u VALUES (1)")
    database.execute("ALTER TABLE t ADD c int DEFAULT 7")
    replica.settle(reads=2)
    replica.stop()
    database.execute("INSERT INTO t (id) VALUES (2); ALTER TABLE t ADD d int DEFAULT 8")
    database.execute("INSERT INTO t (id) VALUES (3); INSERT INTO u VALUES (2)")
    replica.start()
    replica.settle(reads=3)
    assert replica.reads["u"] == 1


def test_a_large_transaction_is_one_batch_in_bounded_memory(database, replicate, monkeypatch):
    monkeypatch.setattr(following, "MEMORY_BYTES", 1 << 18)
    database.execute(f"{TABLE}; CREATE TABLE d (n int)")
    database.execute(f"INSERT INTO d VALUES {', '.join(f'({n})' for n in range(100))}")
    replica = replicate(database, "t")
    database.execute("""BEGIN;
        INSERT INTO t SELECT x.n * 100 + y.n, 0, repeat('a', 1500), NULL FROM d x, d y;
        DELETE FROM t WHERE id > 2; COMMIT""")
    tracemalloc.start()
    try:
        batch = eventually(lambda: (b := replica.pull(store=False)) and b.changes and b)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert batch.changes["t"].count == 19_997
    assert peak < 5_000_000  # of 15 MB
    replica.start()
    replica.settle()


def test_a_restart_is_an_outage_and_loses_nothing(database, replicate):
    database.execute(TABLE)
    replica = replicate(database, "t")
    database.execute("INSERT INTO t (id) VALUES (1)")
    replica.settle()
    (stopping := threading.Thread(target=database.server.stop)).start()
    try:
        with pytest.raises(SourceUnavailable):
            eventually(lambda: replica.pull() and False)
        stopping.join()
        with pytest.raises(SourceUnavailable):
            replica.start()
    finally:
        with suppress(SourceUnavailable):
            replica.stop()
        stopping.join()
        database.server.start()
    database.execute("INSERT INTO t (id) VALUES (2)")
    replica.start()
    replica.settle()
    assert sum(batch.changes["t"].count for batch in replica.batches) == 2
