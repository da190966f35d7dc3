import pytest

from assistant.service import OPERATIONS
from core.runs import runner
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

    def execute_then_compact(self, claim):
        products = execute(self, claim)
        compact = OPERATIONS["compact_dataset"]
        compactions.append(compact.plan_and_apply(engine.context, compact.parse({"name": "out"})))
        return products

    monkeypatch.setattr(runner.Runner, "_execute", execute_then_compact)
    assert engine.wait(engine.call("deploy_pipeline", name="out")["run_id"])["state"] == "Completed"
    assert len(compactions) == 2
    assert engine.rows("SELECT id FROM out ORDER BY id") == [[1], [2]]


def test_a_runaway_run_hits_its_limit_while_queries_are_answered(tmp_path):
    with Engine(tmp_path, run_seconds=1) as engine:
        busy(engine, "a")
        assert engine.rows("SELECT count(*) FROM work") == [[1]]
        assert engine.wait(engine.runs("a")[-1]["id"])["error"]["code"] == "TIME_LIMIT_EXCEEDED"


@pytest.mark.parametrize("comes_back", [True, False])
def test_a_passing_fault_is_retried_before_anyone_hears_of_it(
    engine, monkeypatch, caplog, comes_back
):
    monkeypatch.setattr(runner, "RETRY_SECONDS", (0.3,) * 20 if comes_back else (0.01,))
    engine.upload("orders", ORDERS)
    [source] = engine.workspace.store.folder.iterdir()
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
    with refused("INVALID_ARGUMENTS", "dates like"):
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
