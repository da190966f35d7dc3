from datetime import timedelta

import pytest

from core.catalog.tables import now
from core.sources.syncs import snapshots
from core.sources.syncs.lookup import require_sync
from tests.harness import ORDERS, eventually, pipeline, refused
from tests.syncs.syncing import YEARLY

BY_SEEN = [{"name": "items", "cursor": "seen"}]


def version(engine, name="items"):
    return engine.call("get_dataset", name=name)["version"]


def test_a_whole_snapshot_takes_the_place_of_the_last_and_triggers_pipelines(
    engine, shop, snapshot
):
    copy = snapshot()
    assert copy.created["keys"] == {"items": ["id"]}
    assert engine.call("list_datasets")["datasets"] == []
    status = copy.once()
    assert copy.copied() == [
        ["1", "bolt", "0.10", "10"],
        ["2", "nut", "0.05", "10"],
        ["3", None, None, "20"],
    ]
    assert (status["metrics"]["rows"], status["tables"][0]["phase"]) == (3, "copied")
    assert "Copied 3 rows of `items` to `items`." in copy.log()
    engine.deploy(pipeline("total", "SELECT count(*) AS n FROM items", ["items"]))

    shop.execute("DELETE FROM items WHERE id < 3")
    copy.once()
    engine.settle()
    assert copy.copied() == copy.original()
    assert engine.rows("FROM total") == [[1]]
    assert engine.runs("total")[-1]["trigger"] == "Event"

    shop.execute("TRUNCATE items")
    copy.once()
    assert copy.copied() == []


def test_a_cursor_reads_newer_rows_and_those_that_tie_with_the_last(engine, shop, snapshot):
    copy = snapshot(tables=BY_SEEN)
    copy.once()
    shop.execute("""UPDATE items SET name = 'rivet', seen = 30 WHERE id = 1;
                    INSERT INTO items VALUES (4, 'tie', 1, 20), (5, 'no cursor', 1, NULL)""")
    assert copy.once()["metrics"]["rows"] == 6
    assert copy.copied() == copy.original()
    before = version(engine)
    copy.once()
    assert version(engine) == before


def test_appending_by_a_cursor_needs_no_key_and_keeps_equal_rows(shop, snapshot):
    shop.execute(
        "CREATE TABLE clicks (at int, page text); INSERT INTO clicks VALUES (1, 'a'), (2, 'b')"
    )
    tables = [{"name": "clicks", "cursor": "at"}]
    with refused("UPSERT_NEEDS_KEY", "clicks"):
        snapshot(tables=tables)
    copy = snapshot(tables=tables, write_mode="append")
    copy.once()
    shop.execute("INSERT INTO clicks VALUES (2, 'b'), (3, 'c')")
    copy.once()
    copy.once()
    assert copy.copied("clicks") == [["1", "a"], ["2", "b"], ["2", "b"], ["3", "c"]]


def test_a_unique_index_is_not_a_key(shop, snapshot):
    shop.execute("CREATE TABLE codes (code int UNIQUE NOT NULL)")
    with refused("UPSERT_NEEDS_KEY", "unique index"):
        snapshot(tables=[{"name": "codes", "cursor": "code"}])


def test_an_added_column_reaches_rows_whose_cursor_did_not_move(shop, snapshot):
    copy = snapshot(tables=BY_SEEN)
    copy.once()
    shop.execute("ALTER TABLE items ADD stock int DEFAULT 7")
    copy.once()
    assert copy.copied() == copy.original()


def test_a_number_of_open_size_widens_between_cursor_reads(shop, snapshot):
    shop.execute(
        "CREATE TABLE rates (id int PRIMARY KEY, rate numeric); INSERT INTO rates VALUES (1, 1.5)"
    )
    copy = snapshot(tables=[{"name": "rates", "cursor": "id"}])
    copy.once()
    shop.execute("INSERT INTO rates VALUES (2, 123456789012.1234567890123456789)")
    copy.once()
    exact = "SELECT count(*) FROM rates WHERE rate IN (1.5, 123456789012.1234567890123456789)"
    assert copy.client.rows(exact) == [[2]]


@pytest.mark.parametrize(
    ("alteration", "cause"),
    [
        ("DROP name", "`name` was dropped or renamed"),
        ("ALTER price TYPE int", "`price` is now integer"),
        ("DROP CONSTRAINT items_pkey", "primary key"),
    ],
)
def test_other_schema_changes_fail_the_sync_until_it_is_read_afresh(
    engine, shop, snapshot, alteration, cause
):
    copy = snapshot()
    copy.once()
    before = copy.copied()
    shop.execute(f"ALTER TABLE items {alteration}")
    copy.command("start")
    error = copy.failure()
    assert (error["code"], cause in error["message"]) == ("SOURCE_SCHEMA_CHANGED", True)
    assert copy.copied() == before
    assert [alert["subject"] for alert in engine.call("list_alerts")["alerts"]] == ["copy"]
    copy.command("stop")
    copy.once()
    assert copy.copied() == copy.original()
    assert engine.call("list_alerts")["alerts"] == []


def test_sync_time_partitions_keep_a_snapshot_for_each_day(engine, shop, snapshot, monkeypatch):
    copy, today = snapshot(partition_by_sync_time=True), now()
    per_day = "SELECT dt::VARCHAR, count(*) FROM items GROUP BY ALL ORDER BY ALL"
    days = [str((today + timedelta(days=n)).date()) for n in range(2)]
    monkeypatch.setattr(snapshots, "now", lambda: today)
    copy.once()
    daily = pipeline(
        "daily", "FROM items WHERE dt = '{{ run.dt }}'", ["items"], predicate="dt = '{{ run.dt }}'"
    )
    engine.deploy(daily, dt=days[0])
    monkeypatch.setattr(snapshots, "now", lambda: today + timedelta(days=1))
    copy.once()
    shop.execute("DELETE FROM items WHERE id = 1")
    copy.once()
    engine.settle()
    assert engine.rows(per_day) == [[days[0], 3], [days[1], 2]]
    assert engine.runs("daily")[-1]["run_context"] == {"run": {"dt": days[1]}}


def test_a_schedule_copies_at_the_start_and_then_when_due(engine, shop, snapshot):
    def next_round_is_next_year():
        return copy.status()["next_run_at"].startswith(f"{now().year + 1}-01-01T00:00")

    copy = snapshot(schedule=YEARLY)
    copy.command("start")
    eventually(next_round_is_next_year)
    shop.execute("DELETE FROM items WHERE id = 1")
    engine.restart()
    assert len(copy.copied()) == 3
    with engine.paused(), engine.workspace.catalog.write() as transaction:
        require_sync(transaction, "copy").next_run_at = now() + timedelta(seconds=0.2)
    copy.catches_up()
    eventually(next_round_is_next_year)
    assert sum(line.startswith("Copied") for line in copy.log()) == 2


def test_a_sync_has_its_datasets_to_itself(engine, snapshot):
    engine.upload("orders", ORDERS)
    with refused("NAME_TAKEN", "4 rows"):
        snapshot(tables=[{"name": "items", "dataset": "orders"}])
    copy = snapshot()
    copy.once()
    with refused("DATASET_HAS_PRODUCER", "copy"):
        snapshot(name="second")
    with refused("DATASET_HAS_PRODUCER", "copy"):
        engine.upload("items", ORDERS, mode="overwrite")
    with refused("DATASET_HAS_PRODUCER", "copy"):
        engine.deploy(pipeline("items", "FROM orders"))
    with refused("DATASET_IN_USE", "copy"):
        engine.call("delete_dataset", name="items")
    with refused("CONNECTION_IN_USE", "copy"):
        engine.call("delete_connection", name="shop")
    engine.call("delete_sync", name="copy")
    engine.call("delete_connection", name="shop")
    assert len(copy.copied()) == 3


@pytest.mark.parametrize(
    ("fields", "code", "saying"),
    [
        ({"tables": ["itmes"]}, "TABLE_NOT_FOUND", "items"),
        ({"tables": ["items", "items"]}, "INVALID_ARGUMENTS", "more than once"),
        ({"tables": [{"name": "items", "cursor": "sene"}]}, "COLUMN_NOT_FOUND", "seen"),
        ({"connection": "shpo"}, "CONNECTION_NOT_FOUND", "shop"),
        ({"read_mode": "cdc_only", "schedule": YEARLY}, "INVALID_ARGUMENTS", "snapshot_only"),
        ({"tables": BY_SEEN, "write_mode": "overwrite"}, "INVALID_ARGUMENTS", "lose"),
    ],
)
def test_a_definition_that_could_not_work_is_refused(engine, snapshot, fields, code, saying):
    with refused(code, saying):
        snapshot(**fields)
    assert engine.call("list_syncs")["syncs"] == []
