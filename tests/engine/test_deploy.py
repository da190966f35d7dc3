import pytest

from tests.harness import ORDERS, pipeline, refused

DAY = "dt = DATE '{{ run.dt }}'"
DAILY = pipeline(
    "daily", f"FROM orders WHERE {DAY}", predicate="dt = '{{ run.dt }}'", partition_by=["dt"]
)


@pytest.fixture
def shop(engine):
    engine.upload("orders", ORDERS, partition_by="dt")
    return engine


def state(engine, name):
    found = engine.call("get_pipeline", name=name)
    return found["working_version"], found["deployed_version"], found["enabled"]


def test_saving_and_previewing_write_nothing(shop):
    files = shop.files()
    draft = pipeline(
        "totals", "SELECT sum(amount) AS total FROM big", [{"dataset": "orders", "alias": "o"}]
    )
    draft["stages"].insert(0, {"name": "big", "sql": "FROM o WHERE amount > {{ run.floor }}"})
    values = {"run": {"floor": 6}}
    assert shop.call("preview_pipeline", **draft, run_context=values)["rows"] == [["17.25"]]
    assert shop.call("create_pipeline", **draft) == {"working_version": 1}
    assert (
        len(shop.call("run_pipeline", name="totals", stage="big", run_context=values)["rows"]) == 2
    )
    assert (state(shop, "totals"), shop.files(), shop.runs("totals")) == (
        (1, None, True),
        files,
        [],
    )
    with refused("STAGE_NOT_FOUND", "`big` and `result`"):
        shop.call("run_pipeline", name="totals", stage="small")
    with refused("MISSING_RUN_VALUES", "run.floor"):
        shop.call("run_pipeline", name="totals")


def test_runs_use_the_deployed_version_until_the_next_deploy(shop):
    first = shop.deploy(pipeline("n", "SELECT 1 AS n", []))
    assert (first["trigger"], first["state"], first["rows_written"]) == ("System", "Completed", 1)
    shop.save(pipeline("n", "SELECT 2 AS n", []))
    assert shop.run("n")["trigger"] == "Manual"
    assert (state(shop, "n"), shop.rows("FROM n")) == ((2, 1, True), [[1]])
    assert shop.call("run_pipeline", name="n")["rows"] == [[2]]


@pytest.mark.parametrize(
    ("definition", "code", "saying"),
    [
        (pipeline("taken", "SELECT 1"), "NAME_TAKEN", "taken"),
        (pipeline("p", "SELEC 1"), "INVALID_SQL", "Stage `result`"),
        (pipeline("p", "FROM read_csv('x')"), "SQL_NOT_ALLOWED", "read_csv"),
        (pipeline("p", "FROM orders", []), "UNKNOWN_SOURCE", "sources"),
        (pipeline("p", "FROM order_", ["order_"]), "DATASET_NOT_FOUND", "`orders`"),
        (pipeline("my pipe", "SELECT 1"), "INVALID_ARGUMENTS", "try `my_pipe`"),
        (pipeline("p", "SELECT 1", sorces=[]), "INVALID_ARGUMENTS", "sorces"),
        (
            pipeline("p", "SELECT 1", [{"dataset": "orders", "alias": "result"}]),
            "INVALID_ARGUMENTS",
            "two sources or stages",
        ),
        (
            pipeline("p", "SELECT 1", mode="append", predicate="true"),
            "INVALID_ARGUMENTS",
            "predicate",
        ),
        (
            pipeline("p", "SELECT 1", [{"dataset": "orders", "run_mapping": {"d": "{{ dt }}"}}]),
            "INVALID_ARGUMENTS",
            "template",
        ),
        (pipeline("p", "SELECT 1", checks=[{"type": "unique"}]), "INVALID_ARGUMENTS", "`columns`"),
        (pipeline("p", "SELECT 1", schedule={"cron": "0 0 30 2 *"}), "INVALID_ARGUMENTS", "cron"),
        (
            pipeline("p", "SELECT 1", schedule={"cron": "0 0 * * *", "time_zone": "../x"}),
            "INVALID_ARGUMENTS",
            "time zone",
        ),
    ],
)
def test_a_bad_definition_is_refused_with_its_cause(shop, definition, code, saying):
    shop.save(pipeline("taken", "SELECT 1"))
    with refused(code, saying):
        shop.call("create_pipeline", **definition)


def test_a_source_that_a_draft_will_write_is_not_taken_for_a_misspelling(shop):
    shop.save(pipeline("order_ids", "SELECT id FROM orders"))
    shop.save(pipeline("n", "FROM order_ids", sources=["order_ids"]))
    with refused("DATASET_NOT_FOUND", "The pipeline `order_ids` has yet to write it"):
        shop.call("deploy_pipeline", name="n")


def test_a_save_over_someone_elses_is_refused(shop):
    shop.save(pipeline("p", "SELECT 1"))
    shop.call("update_pipeline", **pipeline("p", "SELECT 2"), expected_version=1)
    with refused("STALE", "admin saved Working version 2"):
        shop.call("update_pipeline", **pipeline("p", "SELECT 3"), expected_version=1)


@pytest.mark.parametrize(
    ("definition", "values", "code", "saying"),
    [
        ({**DAILY, "destination": None}, {"dt": "2026-10-01"}, "NO_DESTINATION", ""),
        (
            {**DAILY, "sources": [{"dataset": "orders", "run_mapping": {}}]},
            {"dt": "2026-10-01"},
            "UNSATISFIED_RUN_CONTEXT",
            "Source `orders` cannot satisfy run context: missing required values: run.dt",
        ),
        (DAILY, {}, "MISSING_RUN_VALUES", "run.dt"),
        (pipeline("daily", "SELECT nope FROM orders"), {}, "INVALID_SQL", "nope"),
        (pipeline("daily", "SELECT ('x' || id)::INT AS n FROM orders"), {}, "QUERY_FAILED", "'x"),
        (pipeline("daily", "FROM orders", predicate="day_ = 1"), {}, "INVALID_SQL", "day_"),
        (pipeline("daily", "FROM orders", partition_by=["day"]), {}, "COLUMN_NOT_FOUND", "day"),
    ],
)
def test_the_deploy_checks(shop, definition, values, code, saying):
    files = shop.files()
    with refused(code, saying):
        shop.deploy(definition, **values)
    assert (state(shop, "daily"), shop.runs("daily"), shop.files()) == ((1, None, True), [], files)


def test_a_source_warns_until_it_can_supply_the_values_or_stops_triggering(shop):
    def warnings(**source):
        shop.save(
            pipeline("p", "FROM orders WHERE dt = {{ run.day }}", [{"dataset": "orders", **source}])
        )
        return shop.call("get_pipeline", name="p")["source_warnings"]

    assert "run.day" in warnings()["orders"]
    assert "run.day" in warnings(run_mapping={"day": "{{ source.partition.values.day }}"})["orders"]
    assert warnings(run_mapping={"day": "{{ source.partition.values.dt }}"}) == {}
    assert warnings(trigger_on_update=False) == {}


def test_deploying_an_identical_version_changes_nothing(shop):
    shop.deploy(pipeline("p", "FROM orders"))
    shop.save(pipeline("p", "FROM orders", mode="overwrite"))
    deployed = shop.call("deploy_pipeline", name="p")
    assert (deployed["deployed_version"], deployed["run_id"], len(shop.runs("p"))) == (1, None, 1)


def test_deploying_a_disabled_pipeline_promotes_it_and_starts_no_run(shop):
    files = shop.files()
    shop.save(pipeline("p", "FROM orders"))
    shop.call("set_pipeline_enabled", name="p", enabled=False)
    assert shop.call("deploy_pipeline", name="p")["run_id"] is None
    assert (state(shop, "p"), shop.runs("p"), shop.files()) == ((1, 1, False), [], files)


def test_the_three_reasons_that_run_is_unavailable(shop):
    def unavailable(code, reason):
        assert shop.call("get_pipeline", name="p")["run_unavailable"] == reason
        with refused(code, reason):
            shop.run("p")

    shop.save({**pipeline("p", "FROM orders"), "destination": None})
    shop.call("set_pipeline_enabled", name="p", enabled=False)
    unavailable("NO_DESTINATION", "Add a destination before running this pipeline")
    shop.save(pipeline("p", "FROM orders"))
    unavailable("PIPELINE_DISABLED", "Enable this pipeline before running it")
    shop.call("set_pipeline_enabled", name="p", enabled=True)
    unavailable("NOT_DEPLOYED", "Deploy this pipeline before running it")
    shop.call("deploy_pipeline", name="p")
    assert shop.call("get_pipeline", name="p")["run_unavailable"] is None


def test_a_dataset_has_one_producer(shop):
    shop.deploy(pipeline("first", "FROM orders", dataset="out"))
    with refused("DATASET_HAS_PRODUCER", "`first`"):
        shop.deploy(pipeline("second", "FROM orders", dataset="out"))
    with refused("DATASET_HAS_PRODUCER", "`first`"):
        shop.upload("out", ORDERS, mode="append")
    shop.deploy(pipeline("first", "FROM orders", dataset="elsewhere"))
    assert shop.deploy(pipeline("second", "FROM orders", dataset="out"))["state"] == "Completed"


def test_a_cycle_is_refused_with_its_path(shop):
    shop.deploy(pipeline("one", "FROM orders", dataset="a"))
    shop.deploy(pipeline("two", "FROM a", ["a"], dataset="b"))
    with refused("PIPELINE_CYCLE", "three -> orders -> one -> a -> two -> b -> three"):
        shop.deploy(pipeline("three", "FROM b", ["b"], dataset="orders"))
    with refused("PIPELINE_CYCLE", "own -> orders -> own"):
        shop.deploy(pipeline("own", "FROM orders", dataset="orders"))


@pytest.mark.parametrize("sql", ["FROM orders", "SELECT *, {{ run.dt }} AS loaded FROM orders"])
def test_an_append_that_would_pile_up_duplicates_is_refused(shop, sql):
    with refused("APPEND_WOULD_DUPLICATE", "only_new_rows"):
        shop.deploy(pipeline("log", sql, mode="append"), dt="2026-10-01")
    assert (
        shop.deploy(pipeline("log", f"FROM orders WHERE {DAY}", mode="append"), dt="2026-10-01")[
            "rows_written"
        ]
        == 2
    )


@pytest.mark.parametrize(
    ("sql", "reused"),
    [("SELECT sum(id + 1) AS n FROM orders", True), ("SELECT now() AS n FROM orders", False)],
)
def test_the_first_run_publishes_the_dry_runs_files_if_the_sql_is_repeatable(shop, sql, reused):
    shop.save(pipeline("p", sql))
    before = shop.files()
    with shop.paused():
        deployed = shop.call("deploy_pipeline", name="p")
        kept = shop.files() - before
    assert deployed["run_state"] == ("Completed" if reused else "Queued")
    shop.wait(deployed["run_id"])
    assert len(shop.files() - before) == 1
    assert (shop.files() - before == kept) == reused


def test_a_deploy_publishes_its_dry_run_at_once_if_nothing_is_in_the_way(shop):
    with shop.paused():
        run = shop.deploy(pipeline("p", "SELECT count(*) AS n FROM orders"))
        assert (run["state"], run["trigger"], shop.rows("FROM p")) == ("Completed", "System", [[4]])
    assert shop.call("get_dataset", name="p")["updated_by"] == "pipeline p"


def test_a_first_run_that_had_to_wait_reads_the_rows_that_came_meanwhile(shop):
    shop.deploy(pipeline("p", "SELECT 0::BIGINT AS n FROM orders"))
    shop.save(pipeline("p", "SELECT count(*) AS n FROM orders"))
    with shop.paused():
        shop.call("start_run", pipeline="p")
        shop.call("deploy_pipeline", name="p")
        shop.upload("orders", ORDERS, mode="append")
    shop.settle()
    assert (shop.rows("FROM p"), len(shop.runs("p"))) == ([[8]], 2)


def test_history_diff_and_roll_back(shop):
    shop.deploy(DAILY, dt="2026-10-01")
    shop.deploy(
        {**DAILY, "stages": [{"name": "result", "sql": f"FROM orders\nWHERE {DAY}\nAND id > 1"}]},
        dt="2026-10-01",
    )
    assert (
        "+    AND id > 1"
        in shop.call("diff_pipeline_versions", name="daily", before=1, after=2)["diff"]
    )

    rolled = shop.call("roll_back_pipeline", name="daily", version=1)
    assert shop.wait(rolled["run_id"])["run_context"] == {"run": {"dt": "2026-10-01"}}
    assert (state(shop, "daily"), shop.rows("SELECT id FROM daily ORDER BY id")) == (
        (3, 3, True),
        [[1], [2]],
    )
    newest, _, oldest = shop.call("list_pipeline_versions", name="daily")["versions"]
    assert (newest["version"], newest["definition"]) == (3, oldest["definition"])
    with refused("VERSION_NOT_FOUND"):
        shop.call("roll_back_pipeline", name="daily", version=10**30)


def test_lineage_follows_datasets_and_columns_both_ways(shop):
    shop.deploy(
        pipeline(
            "daily",
            f"SELECT dt, sum(amount) AS revenue FROM o WHERE {DAY} GROUP BY dt",
            [{"dataset": "orders", "alias": "o"}],
            predicate=DAY,
        ),
        dt="2026-10-01",
    )
    shop.deploy(pipeline("best", "SELECT max(REVENUE) AS top FROM daily", ["daily"]))
    shop.deploy(pipeline("wide", "SELECT max(COLUMNS(*)) FROM daily", ["daily"]))

    lineage = shop.call("get_lineage", name="best")
    assert [step["source"] for step in lineage["upstream"]] == ["daily", "orders"]
    assert lineage["columns"][0]["upstream"] == [
        {"dataset": "daily", "column": "revenue"},
        {"dataset": "orders", "column": "amount"},
    ]

    lineage = shop.call("get_lineage", name="orders")
    made_from = {
        each["name"]: [to["column"] for to in each["downstream"]] for each in lineage["columns"]
    }
    assert (made_from, lineage["untraced"]) == (
        {"id": [], "dt": ["dt"], "amount": ["revenue", "top"]},
        ["wide"],
    )
