"""Syncs that follow changes. What each database's log can hold is tested with its connector."""

import pytest

from core.sources.syncs import gauges
from tests.harness import eventually, pipeline, refused
from tests.syncs.syncing import ITEMS, Syncing

KEPT_FOR_SYNCS = """SELECT (SELECT count(*) FROM pg_replication_slots WHERE database = current_database()),
                           (SELECT count(*) FROM pg_publication)"""


@pytest.fixture
def copy(sync):
    started = sync()
    started.command("start")
    started.catches_up()
    return started


@pytest.mark.parametrize("kind", ["postgres", "mariadb"])
def test_a_snapshot_is_followed_by_inserts_updates_and_deletes(engine, request, kind):
    database = request.getfixturevalue(kind)
    database.execute(ITEMS)
    copy = Syncing(engine, database)
    assert copy.command("start")["read_mode"] == "snapshot_and_cdc"
    copy.catches_up()
    engine.deploy(pipeline("total", "SELECT max(seen) AS n FROM items", ["items"]))
    for change in (
        "INSERT INTO items VALUES (4, 'washer', 0.01, 1)",
        "UPDATE items SET id = 9, seen = 5 WHERE id = 1",
        "DELETE FROM items WHERE id = 2",
        "ALTER TABLE items ADD stock int DEFAULT 7",
        "TRUNCATE items; INSERT INTO items (id, seen) VALUES (1, 42)",
    ):
        database.execute(change)
        copy.catches_up()
    engine.settle()
    assert engine.rows("FROM total") == [[42]]
    database.execute("ALTER TABLE items DROP name")
    assert "`name` was dropped" in copy.failure()["message"]


def test_a_pause_or_a_kept_position_loses_nothing_and_reads_no_table_again(shop, copy):
    for halt, options, go_on in (("pause", {}, "resume"), ("stop", {"keep_state": True}, "start")):
        copy.command(halt, **options)
        before = copy.copied()
        shop.execute("UPDATE items SET seen = seen + 1")
        assert shop.execute(KEPT_FOR_SYNCS)[0][0] == 1
        assert copy.copied() == before
        copy.command(go_on)
        copy.catches_up()
    assert sum(line.startswith("Copied") for line in copy.log()) == 1
    metrics = eventually(
        lambda: (found := copy.status()["metrics"])["retained_bytes"] is not None and found
    )
    assert (metrics["rows"], metrics["errors"]) == (9, 0)


def test_a_plain_stop_releases_only_its_own_slot(engine, shop, sync, copy):
    other = sync(name="other", tables=[{"name": "items", "dataset": "twin"}])
    other.command("start")
    eventually(lambda: other.status()["metrics"]["rows"])
    copy.command("stop")
    assert shop.execute(KEPT_FOR_SYNCS)[0][0] == 1
    assert len(copy.copied()) == 3
    shop.execute("DELETE FROM items WHERE id = 1")
    eventually(lambda: other.copied("twin") == other.original())
    copy.command("start")
    copy.catches_up()
    for each in (copy, other):
        each.command("stop", keep_state=True)
        engine.call("delete_sync", name=each.name)
    assert shop.execute(KEPT_FOR_SYNCS) == [[0, 0]]
    engine.call("delete_connection", name="shop")


def test_a_table_that_is_added_gets_a_snapshot_while_the_others_go_on(shop, copy):
    copy.command("stop", keep_state=True)
    shop.execute(
        "CREATE TABLE more (id int PRIMARY KEY); INSERT INTO more VALUES (1); DELETE FROM items WHERE id = 1"
    )
    copy.change(tables=[{"name": "items"}, {"name": "more"}])
    copy.command("start")
    shop.execute("INSERT INTO more VALUES (2)")
    copy.catches_up("more")
    copy.catches_up()
    assert copy.status()["metrics"]["rows"] == 6


def test_a_table_with_no_key_can_only_be_appended(shop, sync):
    shop.execute("CREATE TABLE clicks (at int); INSERT INTO clicks VALUES (1), (1)")
    with refused("UPSERT_NEEDS_KEY"):
        sync(tables=["clicks"])
    copy = sync(tables=["clicks"], write_mode="append")
    copy.command("start")
    shop.execute("INSERT INTO clicks VALUES (1), (2)")
    copy.catches_up("clicks")


def test_rows_that_the_source_has_pruned_outlast_an_added_column(shop, sync):
    shop.execute("CREATE TABLE clicks (at int); INSERT INTO clicks VALUES (1), (2), (2)")
    copy = sync(tables=["clicks"], write_mode="append")
    copy.command("start")
    copy.catches_up("clicks")
    shop.execute("DELETE FROM clicks WHERE at = 1; ALTER TABLE clicks ADD page text DEFAULT 'home'")
    shop.execute("INSERT INTO clicks VALUES (3, 'cart')")
    wanted = [["1", None], ["2", "home"], ["2", "home"], ["3", "cart"]]
    eventually(lambda: copy.copied("clicks") == wanted)


def test_changes_alone_keep_the_rows_that_a_dataset_had(engine, shop, sync):
    engine.upload("items", "id,name,price,seen\n1,bolt,0.10,10\n77,archived,9.99,1\n")
    copy = sync(read_mode="cdc_only")
    copy.command("start")
    shop.execute("UPDATE items SET seen = 11 WHERE id = 1; DELETE FROM items WHERE id = 2")
    eventually(lambda: engine.rows("SELECT id, seen FROM items ORDER BY id") == [[1, 11], [77, 1]])
    shop.execute("ALTER TABLE items ADD stock int; INSERT INTO items (id, stock) VALUES (5, 50)")
    eventually(lambda: len(copy.copied()[0]) == 5 and "5" in [row[0] for row in copy.copied()])
    assert engine.rows("SELECT name FROM items WHERE id = 77") == [["archived"]]


@pytest.mark.parametrize(
    ("rows", "partition_by", "saying"),
    [
        ("id,name,price,seen\n1,bolt,0.10,10\n", ["seen"], "partitioned by nothing"),
        ("id,name,price,seen,extra\n1,bolt,0.10,10,1\n", [], "`extra` is missing"),
    ],
)
def test_changes_alone_are_refused_at_once_for_a_dataset_that_they_do_not_fit(
    engine, sync, rows, partition_by, saying
):
    engine.upload("items", rows, partition_by=partition_by)
    with refused("SOURCE_SCHEMA_CHANGED", saying):
        sync(read_mode="cdc_only")
    assert engine.call("list_syncs")["syncs"] == []


def test_a_number_that_outgrows_its_type_stays_exact(shop, sync):
    shop.execute(
        "CREATE TABLE rates (id int PRIMARY KEY, rate numeric); INSERT INTO rates VALUES (1, 1.5)"
    )
    copy = sync(tables=["rates"])
    copy.command("start")
    eventually(lambda: copy.status()["metrics"]["rows"])
    shop.execute("INSERT INTO rates VALUES (2, 0.1234567890123456789)")
    exact = "SELECT count(*) FROM rates WHERE rate IN (1.5, 0.1234567890123456789)"
    eventually(lambda: copy.client.rows(exact) == [[2]])


def test_a_paused_sync_that_holds_much_log_raises_an_alert(engine, shop, copy, monkeypatch):
    monkeypatch.setattr(gauges, "ALARMING_BYTES", 100_000)
    monkeypatch.setattr("core.sources.syncs.worker.MEASURE_SECONDS", 0.05)
    copy.command("pause")
    shop.execute("INSERT INTO items (id) SELECT generate_series(10, 5000)")
    [alert] = eventually(lambda: engine.call("list_alerts")["alerts"])
    assert (alert["subject"], "log" in alert["headline"]) == ("copy", True)
    copy.command("stop")
    assert engine.call("list_alerts")["alerts"] == []


def test_a_table_that_had_only_changes_gets_the_snapshot_that_is_asked_for_later(sync):
    copy = sync(read_mode="cdc_only")
    copy.command("start")
    copy.command("stop", keep_state=True)
    assert copy.copied() == []
    copy.change(read_mode="snapshot_and_cdc")
    copy.command("start")
    copy.catches_up()
