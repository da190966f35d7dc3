"""A connection is edited while syncs use it."""

import socket

import pytest

from core.sources.syncs import following
from tests.harness import eventually, refused
from tests.resources.files import document, faults
from tests.syncs.syncing import ITEMS

SLOTS = "SELECT count(*) FROM pg_replication_slots WHERE database = current_database()"


@pytest.fixture
def other(shop):
    database = shop.server.new_database()
    database.execute(ITEMS + "UPDATE items SET name = 'other', seen = 1")
    return database


def edit(engine, database, same_database=False, **config):
    edited = database.connection() | {"config": database.config | config}
    engine.call("update_connection", **edited, same_database=same_database)


def test_it_is_not_pointed_away_from_a_replication_slot(engine, shop, other, sync):
    copy = sync()
    copy.command("start")
    copy.catches_up()
    with refused("CONNECTION_IN_USE", "`copy`"):
        edit(engine, other)
    copy.command("stop", keep_state=True)
    with refused("CONNECTION_IN_USE", "same_database"):
        edit(engine, shop, host="localhost")
    [fault] = faults(engine, [document("connection", other.connection())], force=True)
    assert fault.code == "CONNECTION_IN_USE"

    edit(engine, shop, host="localhost", same_database=True)
    shop.execute("DELETE FROM items WHERE id = 1")
    copy.command("start")
    copy.catches_up()
    assert sum(line.startswith("Copied") for line in copy.log()) == 1

    copy.command("stop")
    edit(engine, other)
    copy.database = other
    copy.command("start")
    copy.catches_up()
    assert shop.execute(SLOTS) == [[0]]


def test_an_address_that_does_not_answer_can_be_corrected(engine, shop, other, sync, monkeypatch):
    monkeypatch.setattr(following, "MEASURE_SECONDS", 0.05)
    copy = sync()
    copy.command("start")
    copy.catches_up()
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        edit(engine, shop, port=unheard.getsockname()[1], same_database=True)
        assert eventually(lambda: copy.status()["error"])["code"] == "SOURCE_UNAVAILABLE"
        with refused("CONNECTION_IN_USE"):
            edit(engine, other)
        edit(engine, shop)
    shop.execute("DELETE FROM items WHERE id = 1")
    copy.catches_up()


def test_a_running_sync_takes_up_a_new_password(engine, shop, sync):
    user = f"reader_of_{shop.name}"
    shop.execute(f"CREATE ROLE {user} LOGIN SUPERUSER PASSWORD 'the first'")
    copy = sync()
    edit(engine, shop, user=user, password="the first")
    copy.command("start")
    copy.catches_up()
    eventually(lambda: copy.status()["metrics"]["retained_bytes"] is not None)
    shop.execute(f"ALTER ROLE {user} PASSWORD 'the second'")
    edit(engine, shop, user=user, password="the second")
    shop.execute("ALTER TABLE items ADD stock int DEFAULT 7; UPDATE items SET seen = 0")
    copy.catches_up()
    assert copy.status()["metrics"]["errors"] == 0


def test_a_cursor_does_not_hide_the_rows_of_another_database(engine, other, snapshot):
    copy = snapshot(tables=[{"name": "items", "cursor": "seen"}])
    copy.once()
    edit(engine, other)
    copy.once()
    assert copy.copied() == copy.original(database=other)
