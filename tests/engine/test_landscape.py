from dataclasses import replace

from sqlalchemy import event
from sqlalchemy.engine import Engine as Database

from core.catalog.tables import Role
from tests.harness import ORDERS, SLOW_SQL, Engine, eventually, pipeline

SERVER = {"host": "127.0.0.1", "database": "shop", "user": "reader", "password": "unused"}
LINES = "sku,quantity,length_mm,width_mm,height_mm\na,1,200,200,200\n"


def nodes_of(client):
    return {node["id"]: node for node in client.call("get_landscape")["nodes"]}


def states_of(client):
    return {key: node["status"] for key, node in nodes_of(client).items()}


def edges_of(client, presence="real"):
    edges = client.call("get_landscape")["edges"]
    return {
        f"{each['source']} {each['relation']} {each['target']}"
        for each in edges
        if each["presence"] == presence
    }


def test_every_kind_is_there_with_what_it_reads_and_produces(tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    with Engine(tmp_path / "data", allowed_folders=str(inbox)) as engine:
        engine.upload("orders", ORDERS)
        engine.upload("lines", LINES)
        engine.deploy(pipeline("totals", "SELECT sum(amount) AS total FROM orders"))
        engine.call("create_webhook", name="shop", dataset="events")
        engine.call("create_file_processor", name="feed", folder=str(inbox), dataset="files")
        engine.call("create_connection", name="db", connector="postgresql", config=SERVER)
        inputs = [{"alias": "lines", "dataset": "lines"}]
        engine.call("create_app", name="ship", type="pallet_planner", inputs=inputs)
        outputs = [f"dataset:app_ship_{each}" for each in ("pallets", "placements", "unplaced")]

        assert states_of(engine) == {
            "dataset:orders": "4 rows",
            "dataset:lines": "1 row",
            "pipeline:totals": "Completed",
            "dataset:totals": "1 row",
            "webhook:shop": "Listening",
            "dataset:events": "0 rows",
            "file_processor:feed": "Watching",
            "dataset:files": "Not created yet",
            "connection:db": "PostgreSQL",
            "app:ship": "Never run",
        } | dict.fromkeys(outputs, "Not created yet")
        assert edges_of(engine) == {
            "dataset:orders Reads pipeline:totals",
            "pipeline:totals Produces dataset:totals",
            "webhook:shop Produces dataset:events",
            "file_processor:feed Produces dataset:files",
            "dataset:lines Reads app:ship",
            *(f"app:ship Produces {each}" for each in outputs),
        }
        nodes = nodes_of(engine)
        assert [nodes[f"dataset:{name}"]["tier"] for name in ("orders", "totals")] == [
            "Bronze",
            "Silver",
        ]

        engine.call("delete_app", name="ship")
        engine.call("delete_pipeline", name="totals")
        engine.call("delete_dataset", name="totals")
        viewer = replace(engine.context.caller, role=Role.VIEWER)
        engine.context = replace(engine.context, caller=viewer)
        gone = {"app:ship", *outputs, "pipeline:totals", "dataset:totals", "connection:db"}
        assert nodes.keys() - nodes_of(engine).keys() == gone


def test_a_pipeline_is_drawn_from_its_deployed_version_and_says_why_it_cannot_run(engine):
    def standing():
        node = nodes_of(engine)["pipeline:copy"]
        return node["status"], node["run_unavailable"]

    engine.upload("orders", ORDERS)
    engine.upload("other", ORDERS)
    copy = pipeline("copy", "FROM orders")
    engine.save(copy | {"destination": None})
    assert standing() == ("Draft", "Add a destination before running this pipeline")
    engine.save(copy)
    assert standing() == ("Draft", "Deploy this pipeline before running it")
    drafted = edges_of(engine, "draft")
    assert len(drafted) == 2

    engine.deploy(copy)
    engine.save(pipeline("copy", "FROM other LIMIT {{ run.n }}", ["other"]))
    assert standing() == ("Completed", None)
    assert edges_of(engine) == drafted
    assert not nodes_of(engine)["pipeline:copy"]["needs_run_values"]
    engine.call("set_pipeline_enabled", name="copy", enabled=False)
    assert standing() == ("Disabled", "Enable this pipeline before running it")


def test_a_run_at_work_shows_over_one_queued_behind_it_and_runs_can_be_filtered(engine):
    engine.upload("orders", ORDERS)
    sql = SLOW_SQL.replace("1000000000000", "{{ run.n }}")
    source = {"dataset": "orders", "trigger_on_update": False}
    first = engine.deploy(pipeline("slow", sql, [source]), n=1)["id"]
    slow, queued = (
        engine.call("start_run", pipeline="slow", run_context={"run": {"n": n}})["run_id"]
        for n in (10**12, "no number")
    )
    eventually(lambda: states_of(engine)["pipeline:slow"] == "Running")
    engine.call("cancel_run", id=slow)
    engine.wait(queued)
    assert states_of(engine)["pipeline:slow"] == "Failed"

    def listed(**wanted):
        return [run["id"] for run in engine.call("list_runs", **wanted)["runs"]]

    assert listed(state="Failed") == [queued]
    assert listed(before_id=queued) == [slow, first]


def test_a_larger_graph_takes_no_more_catalog_queries(engine):
    def queries():
        asked = []

        def note(connection, cursor, statement, *_):
            asked.append(statement)

        with engine.paused():
            event.listen(Database, "before_cursor_execute", note)
            engine.call("get_landscape")
            event.remove(Database, "before_cursor_execute", note)
        return len(asked)

    engine.upload("orders", ORDERS)
    engine.deploy(pipeline("first", "FROM orders"))
    few = queries()
    for name in "abc":
        engine.deploy(pipeline(name, "FROM orders"))
        engine.call("create_webhook", name=name, dataset=f"{name}_events")
    assert 0 < few == queries()
