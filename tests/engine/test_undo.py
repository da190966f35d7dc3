import random

import pytest

from tests.engine.cards import Card
from tests.engine.test_deploy_changes import DAILY, warehouse
from tests.harness import ORDERS, Refused, pipeline, refused

MORE = "id,dt,amount\n5,2026-10-04,2.00\n"
NEW_ROWS = [{"dataset": "orders", "only_new_rows": True}]


@pytest.fixture(autouse=True)
def orders(engine):
    engine.upload("orders", ORDERS, partition_by="dt")


def total(factor, name="n"):
    return pipeline("total", f"SELECT sum(amount) * {factor} AS {name} FROM orders")


def last_change(engine):
    return engine.call("list_audit_log", limit=1)["changes"][0]["change_id"]


def deploy(engine, *pipelines, **values):
    engine.call("deploy_changes", pipelines=pipelines, initial_run_context={"run": values})
    engine.settle()
    return last_change(engine)


def undo(engine, change_id, **options):
    card = Card(engine, "undo", change_id=change_id, **options)
    card.confirm()
    engine.settle()
    return card


def everything(engine):
    """What a person can see, without the version numbers, which only ever grow."""
    seen = {}
    for name in (each["name"] for each in engine.call("list_datasets")["datasets"]):
        found = engine.call("query", sql=f"FROM {name} ORDER BY ALL")
        seen["dataset", name] = (found["columns"], found["rows"])
    for name in (each["name"] for each in engine.call("list_pipelines")["pipelines"]):
        found = engine.call("get_pipeline", name=name)
        seen["pipeline", name] = [
            found[key] for key in ("working", "deployed", "enabled", "produces")
        ]
    return seen


def test_undo_brings_back_the_definition_and_the_data_and_triggers_downstream(engine):
    deploy(engine, total(1), pipeline("copy", "FROM total", ["total"]))
    before = everything(engine)
    card = undo(engine, deploy(engine, total(2)))
    assert everything(engine) == before
    assert card.preview["difference"]["totals"][0]["percent"] == -50
    assert (card.preview["downstream"], card.preview["previous_definition"]["name"]) == (["copy"], "total")  # fmt: skip
    state = engine.call("get_pipeline", name="total")
    assert state["working_version"] == state["deployed_version"] == 3


def test_one_undo_takes_back_a_rename_through_five_pipelines_and_can_be_undone(engine):
    empty = everything(engine)
    first = deploy(engine, *warehouse())
    built = everything(engine)
    second = deploy(engine, *warehouse("net"))
    renamed = everything(engine)
    undone = undo(engine, second)
    assert everything(engine) == built
    redone = undo(engine, undone.change_id)
    assert everything(engine) == renamed
    undo(engine, redone.change_id)
    removed = undo(engine, first)
    assert (everything(engine), removed.preview["destructive"]) == (empty, True)
    undo(engine, removed.change_id)
    assert everything(engine) == built
    engine.upload("orders", MORE, mode="append")
    engine.settle()
    assert engine.rows("FROM total") == [["15.75"]]


@pytest.mark.parametrize("rebuild", [False, True])
def test_later_runs_are_kept_and_the_rebuild_is_offered(engine, rebuild):
    deploy(engine, total(1))
    change = deploy(engine, total(2, "doubled"))
    engine.upload("orders", MORE, mode="append")
    engine.settle()
    card = Card(engine, "undo", change_id=change)
    assert card.warnings == ["DATA_NOT_RESTORED"]
    [offer] = card.preview["alternatives"]
    (Card(engine, "undo", **offer["arguments"]) if rebuild else card).confirm()
    engine.settle()
    assert engine.call("get_pipeline", name="total")["deployed"]["stages"] == total(1)["stages"]
    assert engine.rows("FROM total") == [["25.75" if rebuild else "51.50"]]
    assert engine.run("total")["state"] == "Completed"
    assert engine.rows("SELECT n FROM total") == [["25.75"]]


def test_a_write_while_the_undo_card_waits_makes_it_stale(engine):
    deploy(engine, total(1))
    card = Card(engine, "undo", change_id=deploy(engine, total(2)))
    engine.upload("orders", MORE, mode="append")
    engine.settle()
    with refused("STALE"):
        card.confirm()
    assert engine.rows("FROM total") == [["51.50"]]


def test_a_first_run_that_has_not_ended_commits_nothing(engine):
    deploy(engine, total(1))
    with engine.paused():
        [run] = engine.call("deploy_changes", pipelines=[total("(2 + 0 * random())")])["run_ids"]
        Card(engine, "undo", change_id=last_change(engine)).confirm()
    assert (engine.wait(run)["state"], engine.rows("FROM total")) == ("Cancelled", [["23.75"]])


def test_an_update_that_joined_the_first_run_is_not_lost(engine):
    deploy(engine, total(1))
    with engine.paused():
        engine.upload("orders", MORE, mode="append")
        engine.call("deploy_changes", pipelines=[total(2)])
        Card(engine, "undo", change_id=last_change(engine)).confirm()
    engine.settle()
    assert engine.rows("FROM total") == [["25.75"]]


def test_cursors_go_back_with_the_data(engine):
    quiet = [NEW_ROWS[0] | {"trigger_on_update": False}]
    deploy(engine, log("SELECT id FROM orders", quiet))
    engine.upload("orders", MORE, mode="append")
    undo(engine, deploy(engine, log("SELECT -id AS id FROM orders", quiet)))
    engine.run("log")
    assert engine.rows("SELECT list(id ORDER BY id) FROM log") == [[[1, 2, 3, 4, 5]]]


def test_a_deleted_pipeline_comes_back_with_its_cursors(engine):
    deploy(engine, pipeline("log", "SELECT id FROM orders", NEW_ROWS, mode="append"))
    engine.call("delete_pipeline", name="log")
    undo(engine, last_change(engine))
    engine.upload("orders", MORE, mode="append")
    engine.settle()
    assert engine.rows("SELECT list(id ORDER BY id) FROM log") == [[[1, 2, 3, 4, 5]]]


def test_runs_that_the_change_set_off_among_its_own_pipelines_are_undone_too(engine):
    def both(factor):
        scaled = pipeline("scaled", f"SELECT dt, amount * {factor} AS amount FROM orders", partition_by=["dt"])  # fmt: skip
        return scaled, pipeline("day", "FROM scaled WHERE dt = '{{ run.dt }}'", ["scaled"], **DAILY)

    deploy(engine, *both(1), dt="2026-10-01")
    before = everything(engine)
    card = undo(engine, deploy(engine, *both(2), dt="2026-10-01"))
    assert (card.warnings, everything(engine)) == ([], before)


def test_a_later_draft_stays_and_a_later_deploy_refuses(engine):
    deploy(engine, total(1))
    change = deploy(engine, total(2))
    engine.save(total(3))
    undo(engine, change)
    state = engine.call("get_pipeline", name="total")
    assert (state["working"]["stages"], state["deployed_version"]) == (total(3)["stages"], 1)
    with refused("CANNOT_UNDO", "has changed since"):
        undo(engine, change)


def test_a_dataset_that_others_now_read_is_kept(engine):
    change = deploy(engine, total(1))
    deploy(engine, pipeline("copy", "FROM total", ["total"]))
    card = undo(engine, change)
    assert "`total` is now used by `copy`" in card.preview["warnings"][0]["message"]
    assert engine.rows("FROM total") == [["23.75"]]


def add_order(engine, number):
    engine.upload("orders", MORE.replace("5", str(number)), mode="append")
    engine.settle()


def log(sql="SELECT id FROM orders", sources=NEW_ROWS, mode="append", **options):
    return pipeline("log", sql, sources, mode=mode, **options)


@pytest.mark.parametrize("rebuild", [False, True])
@pytest.mark.parametrize(
    "later",
    [
        log(dataset="elsewhere"),
        log(sources=["orders"], mode="overwrite"),
        log(sources=["orders"], mode="upsert", keys=["id"]),
    ],
)
def test_an_append_that_comes_back_without_its_data_doubles_nothing(engine, later, rebuild):
    deploy(engine, log())
    change = deploy(engine, later)
    add_order(engine, 5)
    card = undo(engine, change, rebuild=rebuild)
    add_order(engine, 6)
    is_lost = later["destination"]["mode"] == "upsert" and not rebuild
    assert ("NEEDS_REBUILD" in card.warnings) == is_lost
    if is_lost:
        assert engine.runs("log")[-1]["state"] == "Failed"
        engine.run("log", rebuild=True)
    assert engine.rows("SELECT list(id ORDER BY id) FROM log") == [[[1, 2, 3, 4, 5, 6]]]


def test_a_rebuild_computes_again_what_an_upsert_had_already_read(engine):
    def keyed(factor):
        return log(f"SELECT id, id * {factor} AS n FROM orders", mode="upsert", keys=["id"])

    deploy(engine, keyed(1))
    change = deploy(engine, keyed(100))
    add_order(engine, 5)
    undo(engine, change, rebuild=True)
    assert engine.rows("SELECT max(n) FROM log") == [[5]]


def test_a_rebuild_takes_the_last_values_that_the_earlier_definition_had(engine):
    daily = pipeline("day", "FROM orders WHERE dt = '{{ run.dt }}'", **DAILY)
    deploy(engine, daily, dt="2026-10-02")
    change = deploy(engine, pipeline("day", "FROM orders", partition_by=["dt"]))
    add_order(engine, 5)
    card = undo(engine, change, rebuild=True)
    assert card.preview["run_context"] == {"run": {"dt": "2026-10-02"}}


def test_the_card_says_what_an_earlier_definition_would_break(engine):
    deploy(engine, total(1), log())
    wider = log("SELECT id, amount FROM orders", on_schema_change="add_columns")
    change = deploy(engine, total(1, "renamed"), wider)
    deploy(engine, pipeline("reader", "SELECT renamed FROM total", ["total"]))
    add_order(engine, 5)
    breaks = undo(engine, change).preview["breaks"]
    add_order(engine, 6)
    failed = {each["pipeline"]: each["error"]["code"] for each in engine.call("list_runs")["runs"] if each["error"]}  # fmt: skip
    assert failed == {"log": "SCHEMA_MISMATCH", "reader": "INVALID_SQL"}
    assert {each["pipeline"]: each["reason"]["code"] for each in breaks} == failed


def test_an_undo_that_left_the_data_can_be_undone_after_the_columns_went_back(engine):
    deploy(engine, total(1))
    change = deploy(engine, total(1, "renamed"))
    add_order(engine, 6)
    undone = undo(engine, change)
    add_order(engine, 7)
    assert undo(engine, undone.change_id).warnings == []
    add_order(engine, 8)
    assert engine.rows("SELECT renamed FROM total") == [["29.75"]]


def test_a_pipeline_that_comes_back_warns_of_rows_that_others_wrote(engine):
    deploy(engine, total(1))
    engine.call("delete_pipeline", name="total")
    change = last_change(engine)
    engine.upload("total", "n\n7.00\n", mode="append")
    card = Card(engine, "undo", change_id=change)
    assert card.warnings == ["TAKES_OVER_DATASET"]
    engine.upload("total", "n\n8.00\n", mode="append")
    with refused("STALE"):
        card.confirm()


def test_rows_that_never_had_the_column_that_goes_count_as_unchanged(engine):
    keyed = {"mode": "upsert", "keys": ["id"], "on_schema_change": "add_columns"}
    deploy(engine, pipeline("a", "SELECT id FROM orders", **keyed))
    change = deploy(engine, pipeline("a", "SELECT id, amount FROM orders WHERE id = 1", **keyed))
    difference = undo(engine, change).preview["difference"]
    assert (difference["added"]["rows"], difference["removed"]["rows"]) == ([[1]], [[1, "10.00"]])


def test_what_has_no_undo_says_so(engine):
    engine.call("create_key", name="agent", scope="read")
    with refused("CANNOT_UNDO", "has no undo"):
        undo(engine, last_change(engine))
    with refused("CHANGE_NOT_FOUND"):
        undo(engine, 999)
    engine.upload("orders", MORE, mode="append")
    appended = last_change(engine)
    engine.upload("orders", MORE.replace("5", "6"), mode="append")
    with refused("CANNOT_UNDO", "has written `orders` since"):
        undo(engine, appended)


def test_the_audit_log_says_who_did_what(engine):
    Card(engine, "deploy_changes", pipelines=[total(1)]).confirm()
    engine.call("set_pipeline_enabled", name="total", enabled=False)
    switched, deployed = engine.call("list_audit_log", contains="`TOTAL`")["changes"]
    assert [(each["proposed_by"], each["applied_by"], each["door"]) for each in (deployed, switched)] == [("assistant", "admin", "chat"), (None, "admin", "api")]  # fmt: skip
    assert deployed["changed"] == [
        "Pipeline `total`: none → Working 1, Deployed 1",
        "Dataset `total`: none → version 1, 1 row",
    ]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.sampled(3)
def test_any_changes_undone_newest_first_retrace_their_steps(engine, seed):
    pick = random.Random(seed).choice

    def draft():
        name = pick("abc")
        sql = f"SELECT id, amount * {pick([1, 2, 3])} AS {pick('xy')} FROM orders"
        return pipeline(name, sql, dataset=pick([name, f"{name}2"]))

    moves = [
        lambda: engine.call("deploy_changes", pipelines=[draft()]),
        lambda: engine.call("deploy_changes", pipelines=[draft(), draft()]),
        lambda: engine.save(draft()),
        lambda: engine.call("deploy_pipeline", name=pick("abc")),
        lambda: engine.call("roll_back_pipeline", name=pick("abc"), version=1),
        lambda: engine.call("set_pipeline_enabled", name=pick("abc"), enabled=pick([True, False])),
        lambda: engine.call("delete_pipeline", name=pick("abc")),
        lambda: engine.call("delete_dataset", name=pick("abc")),
    ]
    trail = []
    for _ in range(25):
        before = everything(engine)
        try:
            pick(moves)()
        except Refused:
            continue
        engine.settle()
        if everything(engine) != before:
            trail.append((last_change(engine), before))
    assert len(trail) > 4
    for change, before in reversed(trail):
        undo(engine, change)
        assert everything(engine) == before
