import threading
from datetime import UTC, date, datetime, timedelta

import pytest

from core.catalog.tables import now
from core.pipelines.triggers import start_scheduled_runs
from core.runs.runner import Runner
from core.timetable import Timetable
from tests.harness import ORDERS, eventually, pipeline, refused

DAY = "dt = DATE '{{ run.dt }}'"
DAILY = pipeline(
    "daily",
    f"SELECT id, amount, dt FROM orders WHERE {DAY}",
    predicate="dt = '{{ run.dt }}'",
    partition_by=["dt"],
)
NEW_ROWS = [{"dataset": "orders", "only_new_rows": True}]


@pytest.fixture
def shop(engine):
    engine.upload("orders", ORDERS, partition_by="dt")
    return engine


def write(engine, *rows, dataset="orders", mode="append"):
    engine.upload(
        dataset,
        "id,dt,amount\n" + "".join(f"{n},2026-10-{day:02},1\n" for n, day in rows),
        mode=mode,
    )


def triggered(engine, name):
    engine.settle()
    return [run["run_context"]["run"] for run in engine.runs(name) if run["trigger"] == "Event"]


def ids(engine, name):
    engine.settle()
    return [n for [n] in engine.rows(f"SELECT id FROM {name} ORDER BY id")]


def test_each_write_replaces_exactly_one_day(shop):
    shop.deploy(DAILY, dt="2026-10-02")
    assert ids(shop, "daily") == [3]
    write(shop, (5, 4))
    assert ids(shop, "daily") == [3, 5]
    write(shop, (6, 4))
    assert ids(shop, "daily") == [3, 5, 6]
    assert triggered(shop, "daily") == [{"dt": "2026-10-04"}] * 2


def test_one_run_for_each_touched_partition_and_an_emptied_one_counts(shop):
    shop.deploy(DAILY, dt="2026-10-01")
    write(shop, (7, 2), (8, 9), mode="overwrite")
    assert [values["dt"][-2:] for values in triggered(shop, "daily")] == ["01", "02", "03", "09"]
    assert ids(shop, "daily") == [7, 8]


def test_values_that_a_pipeline_never_reads_do_not_make_runs_differ(shop):
    shop.deploy(pipeline("total", "SELECT count(*) AS n FROM orders"))
    year = (date(2025, 1, 1) + timedelta(days=day) for day in range(365))
    shop.upload("orders", "id,dt,amount\n" + "".join(f"0,{day},1\n" for day in year), mode="append")
    assert (triggered(shop, "total"), shop.rows("FROM total")) == ([{}], [[369]])


def test_mappings_rename_and_fill_templates(engine):
    engine.upload("t", "Year,shop,v\n2026,a,1\n", partition_by="Year,shop")
    mapping = {
        "y": "{{ source.partition.values.year }}",
        "label": "{{source.partition.values.shop}}-x",
        "fixed": "f",
        "unread": "u",
    }
    sql = "SELECT {{ run.y }} + 1 AS next, '{{ run.label }}{{ run.fixed }}' AS label"
    engine.deploy(
        pipeline("p", sql, [{"dataset": "t", "run_mapping": mapping}]), y=1, label="", fixed=""
    )
    engine.upload("t", "Year,shop,v\n2027,o'x,1\n", mode="append")
    assert triggered(engine, "p") == [{"y": 2027, "label": "o'x-x", "fixed": "f"}]
    assert engine.rows("FROM p") == [[2028, "o'x-xf"]]


def test_a_chain_follows_a_write_unless_a_trigger_is_off(shop):
    shop.deploy(pipeline("a", "FROM orders"))
    shop.deploy(pipeline("b", "FROM a", ["a"]))
    shop.deploy(pipeline("c", "FROM b", [{"dataset": "b", "trigger_on_update": False}]))
    write(shop, (5, 4))
    assert (ids(shop, "b"), ids(shop, "c")) == ([1, 2, 3, 4, 5], [1, 2, 3, 4])


def test_a_script_can_wait_for_the_end_of_a_chain(shop):
    shop.deploy(pipeline("a", "FROM orders"))
    shop.deploy(pipeline("b", "FROM a", ["a"]))
    assert shop.call("await_dataset", name="b", after_version=1, wait_seconds=0.01)["version"] == 1
    write(shop, (5, 4))
    assert shop.call("await_dataset", name="b", after_version=1)["rows"] == 5


def test_no_second_run_is_queued_with_the_same_values(shop):
    shop.deploy(DAILY, dt="2026-10-01")
    with shop.paused():
        for row in ((5, 4), (6, 4), (7, 5)):
            write(shop, row)
        manual = shop.call(
            "start_run", pipeline="daily", run_context={"run": {"dt": "2026-10-05", "unread": 1}}
        )
        assert [run["state"] for run in shop.runs("daily")] == ["Completed", "Queued", "Queued"]
        assert manual["run_id"] == shop.runs("daily")[-1]["id"]
    assert ids(shop, "daily") == [1, 2, 5, 6, 7]


def test_a_disabled_pipeline_starts_no_runs_and_replays_none(shop):
    shop.deploy(DAILY, dt="2026-10-01")
    with shop.paused():
        write(shop, (5, 4))
        shop.call("set_pipeline_enabled", name="daily", enabled=False)
    write(shop, (6, 5))
    shop.call("set_pipeline_enabled", name="daily", enabled=True)
    write(shop, (7, 6))
    assert ids(shop, "daily") == [1, 2, 7]
    assert [run["state"] for run in shop.runs("daily")] == ["Completed", "Cancelled", "Completed"]


@pytest.mark.parametrize("wait", [False, True])
def test_waiting_until_every_source_holds_the_partition(shop, wait):
    shop.upload("other", ORDERS, partition_by="dt")
    shop.deploy(
        {
            **DAILY,
            "sources": [{"dataset": "orders"}, {"dataset": "other"}],
            "wait_for_all_sources": wait,
        },
        dt="2026-10-01",
    )
    write(shop, (5, 4))
    assert len(triggered(shop, "daily")) == (0 if wait else 1)
    write(shop, (5, 4), dataset="other")
    assert len(triggered(shop, "daily")) == (1 if wait else 2)
    write(shop, (6, 4))  # a late correction need not wait again
    assert ids(shop, "daily") == [1, 2, 5, 6]


def test_waiting_until_every_source_has_been_written(shop):
    shop.upload("other", ORDERS)
    shop.deploy(pipeline("p", "FROM orders", ["orders", "other"], wait_for_all_sources=True))
    counts = []
    for dataset in ("orders", "orders", "other", "other", "orders"):
        write(shop, (5, 4), dataset=dataset)
        counts.append(len(triggered(shop, "p")))
    assert counts == [0, 0, 1, 1, 2]


def test_only_new_rows_land_once_across_compaction_restart_and_redeploy(shop):
    shop.deploy(pipeline("log", "FROM orders", NEW_ROWS, mode="append"))
    write(shop, (5, 1))
    shop.settle()
    with shop.paused():
        write(shop, (6, 1), (7, 9))
        write(shop, (8, 9))
        assert shop.call("compact_dataset", name="orders") == {
            "files_merged": 5,
            "files_written": 2,
        }
    shop.restart()
    write(shop, (9, 1))
    shop.settle()
    assert shop.run("log")["rows_written"] == 0
    assert (
        shop.deploy(pipeline("log", "FROM orders WHERE true", NEW_ROWS, mode="append"))[
            "rows_written"
        ]
        == 0
    )
    assert ids(shop, "log") == ids(shop, "orders") == list(range(1, 10))


def test_a_cursor_moves_only_for_the_runs_partition_and_only_on_commit(shop):
    check = [{"type": "condition", "sql": "id <> 6"}]
    shop.deploy(
        pipeline("log", f"FROM orders WHERE {DAY}", NEW_ROWS, mode="append", checks=check),
        dt="2026-10-01",
    )
    write(shop, (5, 2), (6, 1))
    assert ids(shop, "log") == [1, 2, 3, 5]
    shop.deploy(
        pipeline("log", f"FROM orders WHERE {DAY}", NEW_ROWS, mode="append"), dt="2026-10-01"
    )
    assert ids(shop, "log") == [1, 2, 3, 5, 6]


def test_a_rewritten_source_stops_its_cursor_until_a_rebuild(shop):
    shop.deploy(pipeline("log", "FROM orders", NEW_ROWS, mode="append"))
    write(shop, (1, 1), (9, 9), mode="overwrite")
    assert ids(shop, "log") == [1, 2, 3, 4]
    assert shop.runs("log")[-1]["error"]["code"] == "SOURCE_NOT_APPEND_ONLY"
    shop.run("log", rebuild=True)
    write(shop, (10, 2))
    assert ids(shop, "log") == [1, 9, 10]


def test_only_new_rows_cannot_feed_an_overwrite(shop):
    with refused("OVERWRITE_WOULD_LOSE_ROWS"):
        shop.deploy(pipeline("log", "FROM orders", NEW_ROWS))


def test_a_schedule_gives_values_and_makes_up_missed_times(shop):
    schedule = {"cron": "0 6 * * *", "time_zone": "Asia/Tokyo"}
    with refused("UNSATISFIED_RUN_CONTEXT", "schedule"):
        shop.deploy({**DAILY, "schedule": schedule}, dt="2026-10-01")
    shop.deploy(
        {**DAILY, "schedule": {**schedule, "run_mapping": {"dt": "{{ schedule.previous_date }}"}}},
        dt="2026-10-01",
    )
    due = datetime.fromisoformat(shop.call("get_pipeline", name="daily")["next_run_at"])
    assert due.hour == 21

    later = due + timedelta(days=1, hours=1)
    for _ in range(2):
        assert start_scheduled_runs(shop.workspace.catalog, later) == due + timedelta(days=2)
    scheduled = [
        run["run_context"]["run"]["dt"]
        for run in shop.runs("daily")
        if run["trigger"] == "Schedule"
    ]
    assert scheduled == [str(due.date()), str(later.date())]

    shop.call("set_pipeline_enabled", name="daily", enabled=False)
    assert start_scheduled_runs(shop.workspace.catalog, now() + timedelta(days=9)) is None


@pytest.mark.parametrize(
    "start", [datetime(2026, 3, 27, 12, tzinfo=UTC), datetime(2026, 10, 23, 12, tzinfo=UTC)]
)
def test_a_daily_time_fires_once_when_the_clocks_change(start):
    timetable, moment, days = Timetable(cron="30 2 * * *", time_zone="Europe/Berlin"), start, []
    for _ in range(3):
        moment = timetable.next_after(moment + timedelta(minutes=45))
        days.append(timetable.local(moment).day)
    assert days == [start.day + 1, start.day + 2, start.day + 3]


def test_a_null_partition_is_not_the_text_none(engine):
    engine.upload("t", "id,k\n1,a\n", partition_by="k")
    sql = "SELECT id, '{{ run.k }}' AS label FROM t WHERE k IS NOT DISTINCT FROM {{ run.k }}"
    engine.deploy(
        pipeline("log", sql, [{"dataset": "t", "only_new_rows": True}], mode="append"), k="a"
    )
    engine.upload("t", "id,k\n2,None\n3,\n", mode="append")
    engine.settle()
    assert engine.rows("FROM log ORDER BY id") == [[1, "a"], [2, "None"], [3, None]]


def test_an_emptied_partition_waits_for_no_other_source(shop):
    shop.upload("other", ORDERS, partition_by="dt")
    both = f"FROM (FROM orders UNION ALL FROM other) WHERE {DAY}"
    shop.deploy(
        pipeline("p", both, ["orders", "other"], predicate=DAY, wait_for_all_sources=True),
        dt="2026-10-03",
    )
    for dataset in ("orders", "other"):
        write(shop, (1, 1), dataset=dataset, mode="overwrite")
        shop.settle()
    assert ids(shop, "p") == [1, 1]


def test_turning_an_overwrite_into_only_new_rows_doubles_nothing(shop):
    shop.deploy(pipeline("log", "FROM orders"))
    shop.deploy(pipeline("log", "FROM orders", NEW_ROWS, mode="append"))
    write(shop, (5, 9))
    assert ids(shop, "log") == [1, 2, 3, 4, 5]


def test_an_append_may_filter_through_a_table_of_parameters(shop):
    sql = "WITH p AS (SELECT DATE '{{ run.dt }}' AS dt) FROM orders JOIN p USING (dt)"
    assert shop.deploy(pipeline("log", sql, mode="append"), dt="2026-10-01")["rows_written"] == 2
    shop.save(pipeline("log", f"{sql} WHERE true", mode="append"))
    again = shop.call(
        "deploy_pipeline", name="log", initial_run_context={"run": {"dt": "2026-10-01"}}
    )
    assert [warning["code"] for warning in again["warnings"]] == ["APPENDS_DUPLICATES"]


def test_only_new_rows_never_replaces_another_pipelines_rows(shop):
    shop.deploy(
        pipeline("seed", "SELECT * REPLACE (id + 100 AS id) FROM orders LIMIT 1", dataset="log")
    )
    shop.call("delete_pipeline", name="seed")
    shop.deploy(pipeline("log", "FROM orders", NEW_ROWS, mode="append"))
    shop.run("log", rebuild=True)
    assert ids(shop, "log") == [1, 2, 3, 4, 101]


def test_only_new_rows_by_day_cannot_take_over_from_a_whole_overwrite(shop):
    shop.deploy(pipeline("log", "FROM orders"))
    with refused("REBUILD_WOULD_DUPLICATE", "new destination"):
        shop.deploy(
            pipeline("log", f"FROM orders WHERE {DAY}", NEW_ROWS, mode="append"), dt="2026-10-03"
        )


def test_cursors_that_a_run_in_flight_left_behind_are_not_trusted(shop, monkeypatch):
    incremental = pipeline("log", "FROM orders", NEW_ROWS, mode="append")
    shop.deploy(incremental)
    execute, redeployed = Runner._execute, threading.Event()
    monkeypatch.setattr(
        Runner, "_execute", lambda *arguments: redeployed.wait(30) and execute(*arguments)
    )
    write(shop, (5, 4))
    eventually(lambda: shop.runs("log")[-1]["started_at"])
    shop.save(pipeline("log", "FROM orders"))
    shop.call("deploy_pipeline", name="log")
    redeployed.set()
    write(shop, (6, 4))
    shop.settle()
    shop.deploy(incremental)
    assert ids(shop, "log") == [1, 2, 3, 4, 5, 6]
