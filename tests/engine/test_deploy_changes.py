import pytest

from tests.engine.cards import Card
from tests.harness import ORDERS, pipeline, refused

DAILY = {"predicate": "dt = '{{ run.dt }}'", "partition_by": ["dt"]}


def warehouse(money="amount", extra=""):
    """Marts come first, so that the order has to be worked out."""
    return [
        pipeline("total", f"SELECT sum({money}) AS {money} FROM by_day", ["by_day"]),
        pipeline("by_day", f"SELECT dt, sum({money}) AS {money} FROM small JOIN days USING (dt) GROUP BY dt", ["small", "days"]),
        pipeline("small", f"SELECT * FROM clean WHERE {money} < 10", ["clean"]),
        pipeline("days", "SELECT DISTINCT dt FROM clean", ["clean"]),
        pipeline("clean", f"SELECT id, dt, amount AS {money} FROM orders {extra}"),
    ]  # fmt: skip


@pytest.fixture(autouse=True)
def orders(engine):
    engine.upload("orders", ORDERS, partition_by="dt")


def names(engine, kind):
    return [each["name"] for each in engine.call(f"list_{kind}")[kind]]


def states(engine):
    engine.settle()
    return [run["state"] for run in engine.call("list_runs", limit=100)["runs"]]


def test_five_pipelines_take_one_card_and_one_commit(engine):
    card = Card(engine, "deploy_changes", pipelines=warehouse())
    assert (names(engine, "pipelines"), names(engine, "datasets")) == ([], ["orders"])
    assert [part["rows_added"] for part in card.preview["parts"]] in ([4, 3, 3, 3, 1],)
    assert card.preview["parts"][-1]["sample"]["rows"] == [["13.75"]]
    with engine.paused():
        result = card.confirm()
        assert engine.rows("FROM total") == [["13.75"]]
    assert len(result["run_ids"]) == 5
    assert states(engine) == ["Completed"] * 5


@pytest.mark.parametrize("how", ["at once", "source written", "not repeatable"])
def test_a_column_is_renamed_through_all_with_no_failed_run(engine, how):
    engine.call("deploy_changes", pipelines=warehouse())
    extra = "WHERE random() < 2" if how == "not repeatable" else ""
    card = Card(engine, "deploy_changes", pipelines=warehouse("net", extra))
    assert card.preview["breaks"] == []
    assert [(c["name"], bool(c["after"])) for c in card.preview["parts"][0]["difference"]["columns"]] == [("amount", False), ("net", True)]  # fmt: skip
    with engine.paused():
        if how == "source written":
            engine.upload("orders", "id,dt,amount\n5,2026-10-04,2.00\n", mode="append")
        card.confirm()
    assert set(states(engine)) == {"Completed"}
    assert engine.rows("SELECT net FROM total") == [
        ["15.75" if how == "source written" else "13.75"]
    ]


def test_only_the_deploy_itself_may_change_the_columns(engine):
    engine.call("deploy_changes", pipelines=[pipeline("copy", "FROM orders WHERE random() < 2")])
    engine.settle()
    engine.upload("orders", "id,dt\n1,2026-10-01\n", mode="replace")
    engine.settle()
    assert engine.runs("copy")[-1]["error"]["code"] == "SCHEMA_MISMATCH"


def test_new_datasets_that_must_be_computed_again_are_computed_in_order(engine):
    card = Card(engine, "deploy_changes", pipelines=warehouse())
    engine.upload("orders", "id,dt,amount\n5,2026-10-04,2.00\n", mode="append")
    with engine.paused():
        card.confirm()
    engine.restart()
    assert states(engine) == ["Completed"] * 5
    assert engine.rows("FROM total") == [["15.75"]]


@pytest.mark.parametrize("ending", ["fails", "is cancelled"])
def test_what_waits_for_a_run_that_does_not_complete_fails_too(engine, ending):
    first = pipeline("a", "SELECT id, (amount * 10)::TINYINT AS n FROM orders")
    card = Card(engine, "deploy_changes", pipelines=[first, pipeline("b", "FROM a", ["a"])])
    engine.upload("orders", "id,dt,amount\n5,2026-10-04,900.00\n", mode="append")
    with engine.paused():
        one, two = card.confirm()["run_ids"]
        if ending == "is cancelled":
            engine.call("cancel_run", id=one)
    assert engine.wait(two)["error"]["code"] == "UPSTREAM_RUN_FAILED"


@pytest.mark.parametrize(
    ("last", "code"),
    [
        (pipeline("z", "SELECT nothing FROM total", ["total"]), "INVALID_SQL"),
        (pipeline("z", "FROM total", ["total"], checks=[{"type": "row_count", "min": 2}]), "CHECK_FAILED"),
        (pipeline("z", "FROM small", ["small"], mode="upsert", keys=["nothing"]), "COLUMN_NOT_FOUND"),
        (pipeline("z", "SELECT 1 AS k FROM small", ["small"], mode="upsert", keys=["k"]), "DUPLICATE_KEYS"),
        (pipeline("z", "FROM total", ["total"], dataset="orders"), "PIPELINE_CYCLE"),
        (pipeline("z", "FROM orders", dataset="total"), "DATASET_HAS_PRODUCER"),
        (pipeline("z", "FROM nowhere", ["nowhere"]), "DATASET_NOT_FOUND"),
        (pipeline("total", "FROM orders"), "INVALID_ARGUMENTS"),
    ],
)  # fmt: skip
def test_one_bad_pipeline_refuses_all_and_leaves_nothing(engine, last, code):
    files = engine.files()
    with refused(code):
        engine.call("deploy_changes", pipelines=[*warehouse(), last])
    assert (names(engine, "pipelines"), engine.files()) == ([], files)


def test_a_change_to_any_of_them_makes_the_card_stale(engine):
    card = Card(engine, "deploy_changes", pipelines=warehouse())
    engine.call("create_pipeline", **pipeline("days", "FROM orders"))
    with refused("STALE", "`days` was created"):
        card.confirm()
    assert names(engine, "pipelines") == ["days"]


def test_two_pipelines_can_trade_destinations(engine):
    def pair(one, two):
        return [pipeline("a", "SELECT 1 AS n", [], dataset=one), pipeline("b", "SELECT 2 AS n", [], dataset=two)]  # fmt: skip

    engine.call("deploy_changes", pipelines=pair("x", "y"))
    engine.call("deploy_changes", pipelines=pair("y", "x"))
    assert (engine.rows("FROM x"), engine.rows("FROM y")) == ([[2]], [[1]])


def test_the_same_definitions_again_change_nothing(engine):
    engine.call("deploy_changes", pipelines=warehouse())
    assert engine.call("deploy_changes", pipelines=warehouse())["run_ids"] == []
    assert engine.call("get_pipeline", name="total")["working_version"] == 1


def test_run_values_and_cursors_pass_through_a_chain(engine):
    day = pipeline("day", "FROM orders WHERE dt = '{{ run.dt }}'", **DAILY)
    log = pipeline("log", "SELECT id FROM day", [{"dataset": "day", "only_new_rows": True}], mode="append")  # fmt: skip
    values = {"run": {"dt": "2026-10-01"}}
    card = Card(engine, "deploy_changes", pipelines=[log, day], initial_run_context=values)
    assert [part["rows_added"] for part in card.preview["parts"]] == [2, 2]
    card.confirm()
    engine.settle()
    engine.upload("orders", "id,dt,amount\n5,2026-10-04,2.00\n", mode="append")
    engine.settle()
    assert engine.rows("FROM log ORDER BY id") == [[1], [2], [5]]


def test_a_card_names_what_would_break_downstream_and_why(engine):
    passing = pipeline("passing", "FROM clean", ["clean"], on_schema_change="replace")
    later = pipeline("later", "SELECT amount FROM passing", ["passing"])
    engine.call("deploy_changes", pipelines=[*warehouse(), passing, later])
    card = Card(engine, "deploy_changes", pipelines=warehouse("net")[-1:])
    assert set(card.preview["downstream"]) == {
        "small",
        "days",
        "by_day",
        "total",
        "passing",
        "later",
    }
    reasons = {each["pipeline"]: each["reason"]["code"] for each in card.preview["breaks"]}
    assert reasons == {"small": "INVALID_SQL", "later": "INVALID_SQL"}
    assert "BREAKS_DOWNSTREAM" in card.warnings


def test_a_new_column_breaks_what_copies_every_column(engine):
    engine.call("deploy_changes", pipelines=warehouse())
    wider = pipeline("clean", "SELECT id, dt, amount, 1 AS one FROM orders")
    [broken] = Card(engine, "deploy_changes", pipelines=[wider]).preview["breaks"]
    assert (broken["pipeline"], broken["reason"]["code"]) == ("small", "SCHEMA_MISMATCH")


def test_a_wrong_formula_shows_in_the_totals_and_the_changed_rows(engine):
    def priced(factor):
        sql = f"SELECT id, (amount * if(id < 3, {factor}, 1))::DECIMAL(9, 3) AS revenue FROM orders"
        return [pipeline("priced", sql, checks=[{"type": "unique", "columns": ["id"]}])]

    engine.call("deploy_changes", pipelines=priced(1))
    preview = Card(engine, "deploy_changes", pipelines=priced(1.1)).preview
    difference = preview["difference"]
    assert (preview["rows_added"], preview["rows_removed"], difference["rows_changed"]) == (2, 2, 2)
    assert difference["totals"] == [
        {"column": "revenue", "before": "23.750", "after": "25.300", "percent": 6.52632}
    ]
    assert sorted(difference["changed"]["rows"]) == [[1, "revenue", "10.000", "11.000"], [2, "revenue", "5.500", "6.050"]]  # fmt: skip
    assert (difference["added"], difference["removed"]) == (None, None)
    assert preview["checks_passed"] == ["unique(id)"]


def test_totals_cover_the_rows_that_a_predicate_replaces(engine):
    def day(factor):
        sql = f"SELECT dt, amount * {factor} AS amount FROM orders WHERE dt = '{{{{ run.dt }}}}'"
        return pipeline("day", sql, **DAILY)

    engine.deploy(day(1), dt="2026-10-01")
    engine.run("day", dt="2026-10-02")
    values = {"run": {"dt": "2026-10-02"}}
    card = Card(engine, "deploy_changes", pipelines=[day(2)], initial_run_context=values)
    assert [each["percent"] for each in card.preview["difference"]["totals"]] == [100]


MISTAKES = {
    "JOIN_MULTIPLIES_ROWS": "SELECT a.* FROM orders a JOIN orders b USING (dt)",
    "EMPTY_RESULT": "FROM orders WHERE false",
    "ALL_NULL_COLUMN": "SELECT * REPLACE (NULL::BIGINT AS id) FROM orders",
    "MOST_ROWS_REMOVED": "FROM orders WHERE id = 1",
    None: "SELECT * REPLACE (if(id = 4, id, NULL) AS id) FROM orders ORDER BY dt",
}


@pytest.mark.parametrize("code", MISTAKES)
def test_a_preview_warns_as_the_card_does(engine, code):
    engine.call("deploy_changes", pipelines=[pipeline("copy", "FROM orders")])
    draft = pipeline("copy", MISTAKES[code])
    card = Card(engine, "deploy_changes", pipelines=[draft])
    assert card.warnings[:1] == ([code] if code else [])
    for limit in (1, 1000):
        assert engine.call("preview_pipeline", **draft, limit=limit)["warnings"] == card.preview["warnings"]  # fmt: skip


def test_a_join_that_starts_to_multiply_while_the_card_waits_writes_nothing(engine):
    engine.upload("days", "dt,label\n2026-10-01,a\n2026-10-02,b\n2026-10-03,c\n")
    joined = pipeline("joined", "FROM orders JOIN days USING (dt)", ["orders", "days"])
    card = Card(engine, "deploy_changes", pipelines=[joined])
    engine.upload("days", "dt,label\n2026-10-01,again\n", mode="append")
    [run_id] = card.confirm()["run_ids"]
    assert (card.warnings, engine.wait(run_id)["error"]["code"]) == ([], "UNREVIEWED_RESULT")


def test_a_pipeline_between_two_changed_ones_is_part_of_the_card(engine):
    engine.call("deploy_changes", pipelines=warehouse())
    total, *_, clean = warehouse(extra="WHERE id > 2")
    total["stages"][0]["sql"] = "SELECT 2 * sum(amount) AS amount FROM by_day"
    card = Card(engine, "deploy_changes", pipelines=[total, clean])
    assert (card.preview["summary"], len(card.preview["parts"])) == (
        "Deploy `clean` and `total`",
        5,
    )
    assert card.preview["parts"][-1]["sample"]["rows"] == [["16.50"]]
    card.confirm()
    assert (states(engine), engine.rows("FROM total")) == (["Completed"] * 10, [["16.50"]])
    Card(engine, "undo", change_id=card.change_id).confirm()
    assert engine.rows("FROM total") == [["13.75"]]


def test_a_draft_in_between_is_not_deployed_and_the_card_says_what_follows(engine):
    engine.call("deploy_changes", pipelines=warehouse())
    total, by_day, *_, clean = warehouse(extra="WHERE id > 2")
    engine.save(by_day | {"stages": [{"name": "draft", "sql": "SELECT 1 AS amount"}]})
    total["stages"][0]["sql"] += " WHERE true"
    card = Card(engine, "deploy_changes", pipelines=[total, clean])
    assert "reaches `by_day`" in " ".join(card.preview["parts"][-1]["consequences"])
    card.confirm()
    engine.settle()
    assert engine.rows("FROM total") == [["8.25"]]


def test_a_reader_of_new_rows_gets_each_partition_once_and_the_card_counts_its_runs(engine):
    def both(offset):
        quiet = [{"dataset": "orders", "trigger_on_update": False}]
        new = [{"dataset": "log", "only_new_rows": True}]
        return [
            pipeline("log", f"SELECT id + {offset} AS id, dt FROM orders", quiet, mode="append", partition_by=["dt"]),
            pipeline("seen", "SELECT id, '{{ run.dt }}' AS day FROM log", new, mode="append"),
        ]  # fmt: skip

    first = {"initial_run_context": {"run": {"dt": "2026-10-01"}}}
    engine.call("deploy_changes", pipelines=both(0), **first)
    engine.settle()
    card = Card(engine, "deploy_changes", pipelines=both(10), **first)
    assert card.preview["parts"][1]["rows_added"] == 2
    assert "2 more runs" in " ".join(card.preview["parts"][1]["consequences"])
    card.confirm()
    engine.settle()
    assert engine.rows("SELECT list(id ORDER BY id) FROM seen") == [[[1, 2, 3, 4, 11, 12, 13, 14]]]


def test_an_append_that_starts_over_on_its_own_rows_warns_though_they_differ(engine):
    engine.deploy(pipeline("log", "SELECT id, 1 AS n FROM orders", mode="upsert", keys=["id"]))
    new = [{"dataset": "orders", "only_new_rows": True}]
    again = pipeline("log", "SELECT id, 2 AS n FROM orders", new, mode="append")
    assert Card(engine, "deploy_changes", pipelines=[again]).warnings == ["APPENDS_DUPLICATES"]
