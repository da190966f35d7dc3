import os
from datetime import timedelta

import pytest
from sqlalchemy.exc import OperationalError

from core.apps import publication, workers
from core.apps.queue import start_scheduled_apps
from core.apps.runner import AppRunner
from core.catalog.tables import RunState, now
from tests.engine.cards import Card
from tests.harness import ORDERS, Engine, eventually, pipeline, refused

MORE = "id,dt,amount\n5,2026-10-04,2.00\n"


def echo(name="echo", dataset="orders", sql="SELECT amount FROM inputs.o", trigger=True, **fields):
    return {
        "name": name,
        "type": "echo",
        "inputs": [{"alias": "o", "dataset": dataset, "trigger_on_update": trigger}],
        "input_queries": [{"name": "rows", "sql": sql}],
        **fields,
    }


@pytest.fixture
def shop(example_types, engine):
    engine.upload("orders", ORDERS)
    return engine


def run(engine, name="echo"):
    return engine.wait(engine.call("run_app", name=name)["run_id"])


def reach(engine, run_id, state):
    eventually(lambda: engine.call("get_run", id=run_id)["state"] == state)


def count(engine):
    return engine.rows("SELECT n FROM app_echo_count")[0][0]


def test_the_manuals_example_is_listed_and_runs(shop):
    categories = shop.call("list_app_types")["categories"]
    assert {name: [each["type"] for each in kinds] for name, kinds in categories.items()} == {
        "Logistics": ["pallet_planner"],
        "Testing": ["echo"],
        "Text": ["word_count"],
    }
    shop.upload("notes", "text\nto be or\nnot to be\nTo\n")
    inputs = [{"alias": "notes", "dataset": "notes"}]
    shop.call("create_app", name="w", type="word_count", inputs=inputs, settings={"top": 2})
    assert run(shop, "w")["state"] == "Succeeded"
    assert shop.rows("FROM app_w_words") == [["to", 3], ["be", 2]]


def test_outputs_are_bronze_are_replaced_and_trigger_pipelines(shop):
    shop.call("create_app", **echo())
    first = run(shop)
    assert (first["state"], first["trigger"], first["app"]) == ("Succeeded", "Manual", "echo")
    output = shop.call("get_dataset", name="app_echo_copy")
    assert (output["tier"], output["app"], output["updated_by"]) == ("Bronze", "echo", "app echo")
    assert shop.rows("SELECT pid FROM app_echo_count") != [[os.getpid()]]
    shop.deploy(pipeline("total", "SELECT sum(n) AS n FROM app_echo_copy", ["app_echo_copy"]))
    shop.upload("orders", MORE, mode="append")
    shop.settle()
    assert shop.rows("FROM total") == [["25.75"]]
    assert [each["trigger"] for each in shop.call("list_runs", app="echo")["runs"]] == ["Event", "Manual"]  # fmt: skip
    assert shop.call("get_lineage", name="total")["untraced"] == ["echo"]


def test_a_run_reads_one_version_holds_the_app_and_cannot_be_cancelled(shop, tmp_path):
    shop.call("create_app", **echo(settings={"wait_for": str(tmp_path / "go")}))
    first = shop.call("run_app", name="echo")["run_id"]
    reach(shop, first, "Processing")
    shop.upload("orders", MORE, mode="append")
    second = shop.call("run_app", name="echo")["run_id"]
    assert [each["state"] for each in shop.call("list_runs", app="echo")["runs"]] == ["Pending", "Processing"]  # fmt: skip
    for operation, arguments in (
        ("configure_app", {"name": "echo", "enabled": False}),
        ("delete_app", {"name": "echo"}),
        ("cancel_run", {"id": first}),
    ):
        with refused("APP_BUSY"):
            shop.call(operation, **arguments)
    shop.call("cancel_run", id=second)
    (tmp_path / "go").touch()
    assert (shop.wait(first)["source_versions"], count(shop)) == ({"orders": 1}, 4)


def test_bad_input_fails_at_once_and_leaves_the_outputs(shop):
    shop.call("create_app", **echo())
    run(shop)
    queries = [{"name": "rows", "sql": "SELECT dt::VARCHAR FROM inputs.o"}]
    shop.call("configure_app", name="echo", input_queries=queries)
    failed = run(shop)
    assert (failed["state"], failed["error"]["code"], count(shop)) == ("Failed", "APP_FAILED", 4)
    assert shop.call("list_alerts")["total"] == 1


def test_a_worker_gets_none_of_the_servers_secrets(monkeypatch):
    secrets = ["SLUICEGATE_CATALOG_URL", "OPENAI_API_KEY", "AZURE_CLIENT_SECRET", "PGPASSWORD"]
    for name in (*secrets, "TZ"):
        monkeypatch.setenv(name, "UTC")
    assert workers.environment().keys() & {*secrets, "TZ"} == {"TZ"}


def test_a_lost_worker_is_a_passing_fault(shop, tmp_path):
    shop.call("create_app", **echo(settings={"die_unless": str(tmp_path / "live")}))
    run_id = shop.call("run_app", name="echo")["run_id"]
    reach(shop, run_id, "Retrying")
    (tmp_path / "live").touch()
    assert shop.wait(run_id)["state"] == "Succeeded"


def test_an_app_that_never_ends_is_stopped(example_types, tmp_path):
    with Engine(tmp_path / "data") as unhurried:
        unhurried.upload("orders", ORDERS)
        unhurried.call("create_app", **echo(settings={"wait_for": str(tmp_path / "never")}))
    with Engine(tmp_path / "data", run_seconds=1) as engine:
        assert run(engine)["error"]["code"] == "TIME_LIMIT_EXCEEDED"


def test_an_interrupted_run_starts_again(shop, tmp_path):
    shop.call("create_app", **echo(settings={"wait_for": str(tmp_path / "go")}))
    run_id = shop.call("run_app", name="echo")["run_id"]
    reach(shop, run_id, "Processing")
    shop.restart()
    (tmp_path / "go").touch()
    assert shop.wait(run_id)["state"] == "Succeeded"
    assert shop.call("get_dataset", name="app_echo_copy")["version"] == 1


def test_a_result_that_was_stored_is_published_after_a_restart_and_not_computed_again(
    shop, monkeypatch
):
    shop.call("create_app", **echo())
    with monkeypatch.context() as patched:
        patched.setattr(AppRunner, "publish", lambda *_, **__: None)
        run_id = shop.call("run_app", name="echo")["run_id"]
        reach(shop, run_id, RunState.AWAITING_PUBLICATION)
        with shop.paused():
            patched.undo()
    assert (shop.call("get_run", id=run_id)["state"], count(shop)) == ("Succeeded", 4)


def test_a_taken_name_pauses_with_nothing_published_and_resume_finishes(shop):
    shop.call("create_app", **echo())
    shop.upload("app_echo_count", "mine\n1\n")
    assert Card(shop, "run_app", name="echo").warnings == ["NAME_TAKEN"]
    paused = run(shop)
    assert (paused["state"], paused["error"]["code"]) == ("Paused", "NAME_TAKEN")
    with refused("DATASET_NOT_FOUND"):
        shop.rows("FROM app_echo_copy")
    with refused("NAME_TAKEN"):
        shop.call("resume_publication", id=paused["id"])
    shop.restart()  # the sweep must leave its files
    shop.upload("orders", MORE, mode="append")
    shop.call("delete_dataset", name="app_echo_count")
    with shop.paused():
        shop.call("resume_publication", id=paused["id"])
        assert (shop.wait(paused["id"])["error"], count(shop)) == (None, 4)
    shop.settle()
    assert (count(shop), shop.call("list_alerts")["total"]) == (5, 0)
    with refused("APP_RUN_NOT_PAUSED"):
        shop.call("resume_publication", id=paused["id"])
    with refused("APP_RUN_NOT_FOUND"):
        shop.call("abandon_publication", id=999)


def test_a_failed_commit_pauses_and_abandon_lets_the_next_run_go(shop, monkeypatch):
    shop.call("create_app", **echo())
    run(shop)
    publish = publication.publish

    def fail_on_the_second(transaction, dataset, *rest):
        if dataset.name == "app_echo_count":
            raise OperationalError("", {}, Exception("disk I/O error"))
        publish(transaction, dataset, *rest)

    with monkeypatch.context() as patched:
        patched.setattr(publication, "publish", fail_on_the_second)
        paused = run(shop)
    assert (paused["state"], shop.call("get_dataset", name="app_echo_copy")["version"]) == ("Paused", 1)  # fmt: skip
    waiting = shop.call("run_app", name="echo")["run_id"]
    shop.call("abandon_publication", id=paused["id"])
    assert shop.wait(paused["id"])["error"]["code"] == "PUBLICATION_ABANDONED"
    assert shop.wait(waiting)["state"] == "Succeeded"


def test_the_schedule_makes_one_run_for_missed_times_and_a_disabled_app_makes_none(shop):
    schedule = {"cron": "0 6 * * *", "time_zone": "Europe/Berlin"}
    shop.call("create_app", **echo(schedule=schedule, trigger=False))
    shop.call("create_app", **echo("off", schedule=schedule, enabled=False))
    shop.upload("orders", MORE, mode="append")
    start_scheduled_apps(shop.workspace.catalog, now() + timedelta(days=3))
    shop.settle()
    assert [(each["app"], each["trigger"]) for each in shop.call("list_runs")["runs"]] == [("echo", "Schedule")]  # fmt: skip
    with refused("APP_DISABLED"):
        run(shop, "off")
    shop.call("configure_app", name="echo", schedule=None)
    assert shop.call("get_app", name="echo")["next_run_at"] is None


@pytest.mark.parametrize(
    ("app", "code"),
    [
        (echo(type="broken"), "APP_UNAVAILABLE"),
        (echo(dataset="nowhere"), "DATASET_NOT_FOUND"),
        (echo(sql="FROM inputs.other"), "APP_INPUT_NOT_FOUND"),
        (echo(sql="FROM orders"), "APP_INPUT_NOT_FOUND"),
        (echo(sql="SELECT nothing FROM inputs.o"), "INVALID_SQL"),
        (echo(sql="FROM read_csv('x')"), "SQL_NOT_ALLOWED"),
        (echo(input_queries=[{"name": "other", "sql": "SELECT 1"}]), "UNKNOWN_APP_INPUT_QUERY"),
        (echo(schedule={"cron": "61 * * * *"}), "INVALID_APP_SCHEDULE"),
        (echo(schedule={"cron": "* * * * *", "time_zone": "Mars/Base"}), "INVALID_APP_SCHEDULE"),
        (echo(settings={"wait_fro": "x"}), "INVALID_ARGUMENTS"),
        (echo("a" * 60), "INVALID_ARGUMENTS"),
        (echo(dataset="app_echo_copy"), "APP_INPUT_CYCLE"),
    ],
)
def test_a_bad_app_is_refused(shop, app, code):
    with refused(code):
        shop.call("create_app", **app)
    with refused("APP_NOT_FOUND"):
        shop.call("get_app", name=app["name"])


def test_a_registered_dataset_cannot_be_bound(example_types, tmp_path):
    (folder := tmp_path / "files").mkdir()
    (folder / "orders.csv").write_text(ORDERS)
    with Engine(tmp_path / "data", allowed_folders=str(folder)) as engine:
        engine.call("register_dataset", name="orders", path=str(folder / "orders.csv"))
        with refused("APP_INPUT_NOT_VERSIONED"):
            engine.call("create_app", **echo())


def test_apps_take_part_in_the_graph(shop):
    shop.deploy(pipeline("clean", "FROM orders"))
    shop.call("create_app", **echo(dataset="clean"))
    with refused("DATASET_HAS_PRODUCER", "app `echo`"):
        shop.deploy(pipeline("thief", "FROM orders", dataset="app_echo_copy"))
    run(shop)
    shop.deploy(pipeline("after", "SELECT n AS amount FROM app_echo_copy", ["app_echo_copy"]))
    with refused("APP_INPUT_CYCLE", "echo -> app_echo_copy -> after -> after -> echo"):
        shop.call("configure_app", name="echo", inputs=[{"alias": "o", "dataset": "after"}])
    with refused("PIPELINE_CYCLE"):
        shop.deploy(pipeline("clean", "FROM after", ["after"]))
    with refused("DATASET_HAS_PRODUCER"):
        shop.upload("app_echo_count", "n,pid\n1,1\n", mode="append")
    with refused("DATASET_IN_USE", "`echo`"):
        shop.call("delete_dataset", name="app_echo_count")
    card = Card(shop, "deploy_changes", pipelines=[pipeline("clean", "SELECT id FROM orders")])
    assert set(card.preview["downstream"]) == {"echo", "app_echo_copy", "app_echo_count", "after"}
    assert [each["pipeline"] for each in card.preview["breaks"]] == ["echo"]


def test_outputs_outlive_the_app_and_its_namesake_takes_them_back(shop):
    shop.call("create_app", **echo())
    run(shop)
    with refused("DATASET_IN_USE", "`echo`"):
        shop.call("delete_dataset", name="orders")
    shop.call("delete_app", name="echo")
    shop.upload("orders", MORE, mode="append")
    assert count(shop) == 4
    shop.call("create_app", **echo())
    assert (run(shop)["state"], count(shop)) == ("Succeeded", 5)


def test_configure_keeps_what_is_left_out_and_makes_cards_stale(shop):
    shop.call("create_app", **echo(settings={"wait_for": "/"}))
    card = Card(shop, "run_app", name="echo")
    shop.call("configure_app", name="echo", settings={"die_unless": "/"})
    definition = shop.call("get_app", name="echo")["definition"]
    assert definition["settings"] == {"wait_for": "/", "die_unless": "/"}
    assert definition["input_queries"] == echo()["input_queries"]
    with refused("STALE", "admin configured it"):
        card.confirm()


def test_the_preview_has_fifty_rows_and_leaves_nothing_behind(shop):
    shop.call("create_app", **echo(sql="SELECT amount FROM inputs.o, range(20)"))
    for _ in range(6):
        shown = shop.call("preview_app_input", name="echo")
        assert (len(shown["rows"]), shown["truncated"]) == (50, True)
        with refused("QUERY_FAILED"):
            shop.call("preview_app_input", name="echo", sql="SELECT error('no') FROM inputs.o")
    with refused("UNKNOWN_APP_INPUT_QUERY"):
        shop.call("preview_app_input", name="echo", query="other")


def test_an_app_whose_query_no_longer_works_can_be_disabled(shop):
    shop.call("deploy_changes", pipelines=[pipeline("clean", "FROM orders")])
    shop.call("create_app", **echo(dataset="clean", trigger=False))
    shop.call("deploy_changes", pipelines=[pipeline("clean", "SELECT id FROM orders")])
    card = Card(shop, "configure_app", name="echo", enabled=False)
    card.confirm()
    assert (card.warnings, shop.call("get_app", name="echo")["enabled"]) == (["INVALID_SQL"], False)
