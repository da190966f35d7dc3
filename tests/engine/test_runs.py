import pytest

from assistant.service import OPERATIONS
from core.runs import patience, runner, series
from tests.harness import ORDERS, Engine, eventually, pipeline, refused

DAY = "dt = DATE '{{ run.dt }}'"
# As slow as the largest n in `work` makes it, so that a dry run is quick and a later run is not.
BUSY = "SELECT count(*) AS n FROM work, range(n) r WHERE hash(r.range) = 1"
FOREVER = f"n\n{10**13}\n"


def busy(engine, *names):
    engine.upload("work", "n\n1\n")
    for name in names:
        engine.deploy(pipeline(name, BUSY, ["work"]))
    engine.upload("work", FOREVER, mode="overwrite")
    eventually(lambda: all(states(engine, name)[-1] == "Running" for name in names))


def states(engine, name):
    return [run["state"] for run in engine.runs(name)]


def test_pipelines_run_in_parallel_but_each_one_run_at_a_time(engine):
    busy(engine, "a", "b")
    engine.upload("work", "n\n2\n", mode="overwrite")
    assert states(engine, "a") == states(engine, "b") == ["Completed", "Running", "Queued"]
    assert (
        engine.call("get_run", id=engine.runs("a")[1]["id"], wait_seconds=0.05)["state"]
        == "Running"
    )

    engine.call("cancel_run", id=engine.runs("b")[2]["id"])
    for name in "ab":
        engine.call("cancel_run", id=engine.runs(name)[1]["id"])
    engine.settle()
    assert states(engine, "a") == ["Completed", "Cancelled", "Completed"]
    assert states(engine, "b") == ["Completed", "Cancelled", "Cancelled"]
    assert [engine.call("get_dataset", name=name)["version"] for name in "ab"] == [2, 1]
    with refused("RUN_ENDED"):
        engine.call("cancel_run", id=1)
    with refused("RUN_NOT_FOUND"):
        engine.call("get_run", id=999)


def test_a_run_that_a_delete_overtakes_commits_nothing(engine):
    busy(engine, "a")
    run_id = engine.runs("a")[-1]["id"]
    engine.call("delete_pipeline", name="a")
    assert engine.wait(run_id)["state"] == "Cancelled"
    assert engine.call("get_dataset", name="a")["version"] == 1


def test_a_run_whose_destination_moved_is_merged_again(engine, monkeypatch):
    engine.upload("out", "id\n1\n")
    engine.upload("out", "id\n2\n", mode="append")
    engine.save(pipeline("out", "SELECT 2::BIGINT AS id", [], mode="upsert", keys=["id"]))
    execute, compactions = runner.Runner._execute, []

    def execute_then_compact(self, *attempt):
        products = execute(self, *attempt)
        compact = OPERATIONS["compact_dataset"]
        compactions.append(compact.plan_and_apply(engine.context, compact.parse({"name": "out"})))
        return products

    monkeypatch.setattr(runner.Runner, "_execute", execute_then_compact)
    assert engine.wait(engine.call("deploy_pipeline", name="out")["run_id"])["state"] == "Completed"
    assert len(compactions) == 2
    assert engine.rows("SELECT id FROM out ORDER BY id") == [[1], [2]]


def test_a_runaway_run_hits_its_limit_while_queries_are_answered(tmp_path):
    with Engine(tmp_path) as unhurried:
        busy(unhurried, "a")
    with Engine(tmp_path, run_seconds=1) as engine:
        assert engine.rows("SELECT count(*) FROM work") == [[1]]
        assert engine.wait(engine.runs("a")[-1]["id"])["error"]["code"] == "TIME_LIMIT_EXCEEDED"


@pytest.mark.parametrize("comes_back", [True, False])
def test_a_passing_fault_is_retried_before_anyone_hears_of_it(
    engine, monkeypatch, caplog, comes_back
):
    monkeypatch.setattr(patience, "RETRY_SECONDS", (0.1,) * 300 if comes_back else (0.01,))
    engine.upload("orders", ORDERS)
    [source] = engine.workspace.store.files.path.iterdir()
    engine.deploy(pipeline("out", "FROM orders"))
    away = source.rename(source.with_suffix(".away"))
    run_id = engine.call("start_run", pipeline="out")["run_id"]
    eventually(lambda: "tried again" in caplog.text)
    if comes_back:
        away.rename(source)
    error = engine.wait(run_id)["error"]
    assert (error and error["code"]) == (None if comes_back else "STORAGE_UNAVAILABLE")
    assert engine.call("list_alerts")["total"] == (0 if comes_back else 1)


@pytest.fixture
def shop(engine):
    engine.upload("orders", ORDERS, partition_by="dt")
    return engine


def daily(factor, **options):
    options = options or {"predicate": DAY}
    return pipeline(
        "daily",
        f"SELECT dt, sum(id) * {factor} AS n FROM orders WHERE {DAY} GROUP BY dt",
        partition_by=["dt"],
        **options,
    )


def test_a_backfill_runs_a_range_in_order_and_reports_progress(shop):
    shop.deploy(daily(1), dt="2000-01-01")
    with shop.paused():
        backfill = shop.call(
            "start_backfill", pipeline="daily", start="2026-10-02", end="2026-12-31"
        )
        progress = shop.call("get_backfill", id=backfill["backfill_id"])
        assert (progress["total"], progress["ended"], progress["states"]) == (2, 0, {"Queued": 2})
    shop.settle()
    assert shop.call("get_backfill", id=backfill["backfill_id"])["states"] == {"Completed": 2}
    assert shop.rows("FROM daily") == [["2026-10-02", "3"], ["2026-10-03", "4"]]

    with shop.paused():
        cancelled = shop.call("start_backfill", pipeline="daily")["backfill_id"]
        shop.call("cancel_backfill", id=cancelled)
    assert shop.call("get_backfill", id=cancelled)["states"] == {"Cancelled": 3}
    with refused("INVALID_ARGUMENTS", "a date like"):
        shop.call("start_backfill", pipeline="daily", start="10/02/2026")
    with refused("NOTHING_TO_BACKFILL"):
        shop.call("start_backfill", pipeline="daily", end="1999-01-01")


def test_a_backfill_compares_numbers_as_numbers(engine):
    engine.upload("t", "n\n2\n9\n10\n100\n", partition_by="n")
    engine.deploy(
        pipeline("p", "FROM t WHERE n = {{ run.n }}", ["t"], predicate="n = {{ run.n }}"), n=0
    )
    engine.call("start_backfill", pipeline="p", start=9, end="10")
    assert [run["run_context"]["run"]["n"] for run in engine.runs("p")] == [0, 9, 10]


def test_backfilling_an_append_does_not_double_it_or_what_follows(shop):
    shop.deploy(daily(1, mode="append"), dt="2026-10-01")
    shop.deploy(
        pipeline("log", f"FROM daily WHERE {DAY}", ["daily"], mode="append"), dt="2026-10-01"
    )
    for _ in range(2):
        shop.call("start_backfill", pipeline="daily")
        shop.settle()
    assert (
        shop.rows("SELECT count(*), sum(n) FROM daily")
        == shop.rows("SELECT count(*), sum(n) FROM log")
        == [[3, "10"]]
    )


def test_a_deploy_counts_the_old_logic_and_one_step_rebuilds_it_all(shop):
    shop.deploy(daily(1), dt="2026-10-01")
    shop.call("start_backfill", pipeline="daily")
    shop.settle()
    untriggered = [{"dataset": "daily", "trigger_on_update": False}]
    shop.deploy(pipeline("total", "SELECT sum(n) AS n FROM daily", untriggered))
    shop.deploy(pipeline("snapshots", "SELECT sum(n) AS n FROM daily", untriggered, mode="append"))

    shop.save(daily(10))
    deployed = shop.call(
        "deploy_pipeline", name="daily", initial_run_context={"run": {"dt": "2026-10-03"}}
    )
    shop.settle()
    assert (
        deployed["outdated_partitions"]
        == shop.call("get_pipeline", name="daily")["outdated_partitions"]
        == 2
    )

    assert len(shop.call("rebuild_outdated", pipeline="daily")["run_ids"]) == 2
    shop.settle()
    assert (shop.rows("FROM total"), shop.rows("FROM snapshots")) == ([["100"]], [["10"]])
    assert shop.call("get_pipeline", name="daily")["outdated_partitions"] == 0


@pytest.mark.parametrize(
    ("cell", "typed"),
    [
        ("10\nA1", 10),
        ("10", "10"),
        ("2.50", 2.5),
        ("2026-01-02", "2026-1-2"),
        ("2026-10-01 05:00:00", "2026-10-01T05:00:00"),
        ("2026-10-01 05:00:00.5+02", "2026-10-01T03:00:00.500Z"),
        ("true", "TRUE"),
    ],
)
@pytest.mark.parametrize("only_new_rows", [False, True])
def test_a_value_names_the_same_run_however_it_is_spelled(engine, cell, typed, only_new_rows):
    engine.upload("t", f"k\n{cell}\n", partition_by="k")
    source = {"dataset": "t", "only_new_rows": only_new_rows}
    assert (
        engine.deploy(
            pipeline("p", "FROM t WHERE k = '{{ run.k }}'", [source], mode="append"), k=typed
        )["rows_written"]
        == 1
    )
    engine.call("start_backfill", pipeline="p")
    engine.settle()
    assert engine.rows("FROM p ORDER BY k") == engine.rows("FROM t ORDER BY k")


@pytest.mark.parametrize(
    ("cells", "start", "end", "chosen"),
    [
        ("2.5 9 10 19 100", 9, "19.00", ["9.00", "10.00", "19.00"]),
        (
            "2026-10-01T23:00 2026-10-02T23:00 2026-10-03T00:00",
            "2026-10-02",
            "2026-10-02",
            ["2026-10-02 23:00:00"],
        ),
    ],
)
def test_a_backfill_orders_values_as_their_column_does(engine, cells, start, end, chosen):
    engine.upload("t", "k\n" + cells.replace(" ", "\n") + "\n", partition_by="k")
    engine.deploy(
        pipeline("p", "FROM t WHERE k = {{ run.k }}", ["t"], predicate="k = {{ run.k }}"), k=None
    )
    engine.call("start_backfill", pipeline="p", start=start, end=end)
    assert [run["run_context"]["run"]["k"] for run in engine.runs("p")[1:]] == chosen
    with refused("INVALID_ARGUMENTS"):
        engine.call("start_backfill", pipeline="p", start="9" * 5000)


def test_an_append_that_cannot_find_its_old_rows_is_not_backfilled(shop):
    new_rows = [{"dataset": "orders", "only_new_rows": True}]
    shop.deploy(pipeline("log", "FROM orders", new_rows, mode="append"))
    shop.deploy(
        pipeline("log", f"FROM orders WHERE {DAY}", new_rows, mode="append"), dt="2026-10-01"
    )
    with refused("REBUILD_WOULD_DUPLICATE"):
        shop.call("start_backfill", pipeline="log")
    assert (
        shop.run("log", rebuild=True, dt="2026-10-01")["error"]["code"] == "REBUILD_WOULD_DUPLICATE"
    )
    assert shop.rows("SELECT count(*) FROM log") == [[4]]


def test_cancelling_a_backfill_spares_the_runs_that_writes_asked_for(shop):
    shop.deploy(daily(1), dt="2000-01-01")
    with shop.paused():
        shop.upload("orders", "id,dt,amount\n8,2026-10-01,1\n", mode="append")
        backfill = shop.call("start_backfill", pipeline="daily")["backfill_id"]
        shop.upload("orders", "id,dt,amount\n9,2026-10-02,1\n", mode="append")
        shop.call("cancel_backfill", id=backfill)
    shop.settle()
    assert shop.rows("FROM daily ORDER BY dt") == [["2026-10-01", "11"], ["2026-10-02", "12"]]


def test_a_deploy_says_which_runs_it_cancelled(shop):
    shop.deploy(daily(1), dt="2000-01-01")
    shop.save(pipeline("daily", "SELECT dt, 1::HUGEINT AS n FROM orders"))
    with shop.paused():
        shop.call("start_backfill", pipeline="daily")
        [warning] = shop.call("deploy_pipeline", name="daily")["warnings"]
    assert "cancelled 3 runs" in warning["message"]


def test_a_disabled_pipelines_interrupted_run_does_not_start_again(engine):
    busy(engine, "a")
    engine.call("set_pipeline_enabled", name="a", enabled=False)
    engine.restart()
    engine.settle()
    assert states(engine, "a") == ["Completed", "Cancelled"]


def test_a_slow_run_downstream_does_not_hold_up_the_pipeline_that_started_it(engine, monkeypatch):
    monkeypatch.setattr(series, "QUICK_SECONDS", 0)
    engine.upload("t", "n\n1\n", partition_by="n")
    engine.deploy(
        pipeline("work", "FROM t WHERE n = {{ run.n }}", ["t"], predicate="n = {{ run.n }}"), n=1
    )
    engine.deploy(pipeline("slow", BUSY, ["work"]))
    engine.upload("t", f"{FOREVER}2\n3\n", mode="append")
    eventually(lambda: states(engine, "work") == ["Completed"] * 4)
    assert "Completed" not in states(engine, "slow")[1:]
