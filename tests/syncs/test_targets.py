"""Syncs that write to a PostgreSQL database."""

import pytest

from core.accounts.lookup import require_user
from core.catalog.tables import Role
from tests.harness import ORDERS, eventually, refused
from tests.people.team import PASSWORD
from tests.resources.files import act_as
from tests.syncs.syncing import Syncing

STORED = "SELECT id, amount::text FROM orders ORDER BY id"


@pytest.fixture
def mirror(engine, shop):
    database = shop.server.new_database()
    engine.call("create_connection", **database.connection("mirror"))
    return database


def test_changes_go_from_one_database_to_another(engine, shop, mirror, sync):
    copy = sync(target="mirror")
    copy.command("start")
    eventually(lambda: copy.status()["metrics"]["rows"])
    for change in (
        "UPDATE items SET id = 9 WHERE id = 1; DELETE FROM items WHERE id = 2",
        "ALTER TABLE items ADD stock int DEFAULT 7",
    ):
        shop.execute(change)
        eventually(lambda: copy.original(database=mirror) == copy.original())
    assert (engine.call("list_datasets")["datasets"], engine.files()) == ([], set())


@pytest.mark.parametrize(
    ("write_mode", "ids"),
    [("upsert", [1, 2, 3, 4, 5]), ("overwrite", [1, 5]), ("append", [1, 1, 2, 3, 4, 5])],
)
def test_results_go_back_from_a_dataset(engine, mirror, write_mode, ids):
    engine.upload("orders", ORDERS)
    tables = [{"name": "orders", "keys": ["id"] if write_mode == "upsert" else []}]
    copy = Syncing(
        engine, mirror, tables=tables, connection=None, target="mirror", write_mode=write_mode
    )
    copy.once()
    assert mirror.execute(STORED) == [[1, "10.00"], [2, "5.50"], [3, "7.25"], [4, "1.00"]]
    engine.upload(
        "orders", "id,dt,amount\n1,2026-10-01,0.01\n5,2026-10-05,2.00\n", mode="overwrite"
    )
    copy.once()
    assert [key for key, _ in mirror.execute(STORED)] == ids
    assert [1, "0.01"] in mirror.execute(STORED)
    with refused("DATASET_IN_USE", "copy"):
        engine.call("delete_dataset", name="orders")


def test_a_repeated_key_in_a_dataset_fails_and_writes_nothing(engine, mirror):
    engine.upload("orders", ORDERS)
    to_mirror = {"connection": None, "target": "mirror"}
    with refused("UPSERT_NEEDS_KEY", "`keys`"):
        Syncing(engine, mirror, tables=["orders"], **to_mirror)
    copy = Syncing(engine, mirror, tables=[{"name": "orders", "keys": ["dt"]}], **to_mirror)
    copy.command("start")
    error = copy.failure()
    assert (error["code"], "2026-10-01" in error["message"]) == ("DUPLICATE_KEYS", True)
    assert mirror.execute("SELECT to_regclass('orders')") == [[None]]


def test_a_table_is_not_copied_onto_itself(sync):
    with refused("INVALID_ARGUMENTS", "itself"):
        sync(target="shop", write_mode="overwrite")


@pytest.mark.parametrize("loss", ["table", "database", "backup"])
def test_a_target_that_lost_rows_is_not_added_to(engine, shop, mirror, sync, loss):
    copy = sync(target="mirror")
    copy.command("start")
    eventually(lambda: copy.status()["metrics"]["rows"])
    copy.command("pause")
    backup = shop.server.new_database(template=mirror.name)
    shop.execute("INSERT INTO items (id) VALUES (4)")
    copy.command("resume")
    eventually(lambda: copy.status()["metrics"]["rows"] == 4)
    copy.command("pause")
    if loss == "table":
        mirror.execute("DROP TABLE items")
    else:
        mirror = backup if loss == "backup" else shop.server.new_database()
        engine.call("update_connection", **mirror.connection("mirror"))
    shop.execute("INSERT INTO items (id) VALUES (5)")
    copy.command("resume")
    assert copy.failure()["code"] == "POSITION_LOST"
    copy.command("stop")
    copy.command("start")
    eventually(lambda: copy.status()["metrics"]["rows"])
    assert copy.original(database=mirror) == copy.original()


def test_only_its_readers_write_to_the_source_of_a_restricted_dataset(engine, shop, snapshot):
    snapshot().once()
    engine.upload("orders", ORDERS)
    engine.call("set_dataset_restricted", name="items", restricted=True)
    engine.call("create_user", name="editor", role="editor", password=PASSWORD)
    with engine.workspace.catalog.read() as session:
        act_as(engine, user_id=require_user(session, "editor").id, role=Role.EDITOR)
    tables = [{"name": "orders", "target_table": "items"}]
    with refused("DATASET_RESTRICTED", "feeds"):
        engine.call("create_sync", name="out", target="shop", write_mode="overwrite", tables=tables)
