import re
import sys
from pathlib import Path

import pytest

from core.sources.connectors.installed import installed_connectors
from tests.harness import eventually, pipeline, refused


def link(engine, name="live", connection="lite", table="t", **options):
    arguments = {"name": name, "connection": connection, "table": table}
    return engine.call("create_external_dataset", **arguments, **options)


def test_queries_and_pipelines_see_the_source_as_it_is_now(engine, postgres):
    engine.call("create_connection", **postgres.connection())
    postgres.execute("CREATE TABLE t AS SELECT 2 AS quantity, 9.99::numeric(5,2) AS price")
    assert link(engine, connection="shop")["rows"] == 1
    link(engine, "cached", "shop", cache_seconds=600)
    assert (
        engine.rows("SELECT price FROM live UNION ALL SELECT price FROM cached") == [["9.99"]] * 2
    )
    total = pipeline("total", "SELECT sum(quantity)::int AS n FROM live", ["live"])
    assert engine.deploy(total)["state"] == "Completed"

    postgres.execute("UPDATE t SET quantity = 5")
    assert engine.rows("SELECT l.quantity, c.quantity FROM live l, cached c") == [[5, 2]]
    engine.run("total")
    assert engine.rows("FROM total") == [[5]]
    inputs = [{"dataset": "live", "alias": "live"}]
    with refused("APP_INPUT_NOT_VERSIONED", "a pipeline's copy"):
        engine.call("create_app", name="ship", type="pallet_planner", inputs=inputs)

    copies = engine.workspace.store.scratch / "external"
    assert len(list(copies.iterdir())) == 2
    with refused("SQL_NOT_ALLOWED"):
        engine.rows(f"FROM read_parquet('{copies}/*')")
    with refused("DATASET_NOT_MATERIALIZED"):
        engine.upload("live", "sku\nb\n", mode="append")
    with refused("CONNECTION_IN_USE", "`cached` and `live`"):
        engine.call("delete_connection", name="shop")
    engine.restart()
    assert engine.rows("SELECT quantity FROM cached") == [[5]]
    assert engine.call("get_dataset", name="live")["external"]["table"] == "t"


def test_a_changed_table_is_refused_until_the_dataset_is_refreshed(engine, lite):
    lite.execute("CREATE TABLE t (n integer, gone text)")
    lite.execute("INSERT INTO t VALUES (1, 'a')")
    link(engine)
    lite.execute("ALTER TABLE t ADD COLUMN added")
    assert engine.rows("FROM live") == [[1, "a"]]
    lite.execute("UPDATE t SET n = 1.5")
    with refused("QUERY_FAILED", "Column `n` now has a value that BIGINT cannot hold"):
        engine.rows("FROM live")
    lite.execute("ALTER TABLE t DROP COLUMN gone")
    with refused("SOURCE_CHANGED", "`gone`"):
        engine.rows("FROM live")
    engine.call("refresh_dataset", name="live")
    assert engine.rows("FROM live") == [[1.5, None]]
    with refused("NAME_TAKEN"):
        link(engine)
    with refused("TABLE_NOT_FOUND"):
        link(engine, table="other", replace=True)
    engine.call("delete_dataset", name="live")
    engine.call("delete_connection", name="lite")


def test_an_apis_records_may_lack_fields_or_be_none(engine, service):
    engine.call("create_connection", **service.connection())
    service.answer = lambda _: [{"id": 1, "price": 1.5, "note": "a"}]
    link(engine, connection="api", table="items")
    service.answer = lambda _: [{"id": 2, "price": 2, "note": None}, {"id": 3}]
    assert engine.rows("SELECT id, price::int, note FROM live") == [[2, 2, None], [3, None, None]]
    service.answer = lambda _: []
    assert engine.rows("FROM live") == []
    with refused("UNSUPPORTED_TYPE", "no records yet"):
        link(engine, "other", "api", "items")


@pytest.fixture
def other_package(tmp_path, monkeypatch):
    """The manual's example, and a connector that cannot be loaded."""
    manual = (Path(__file__).parents[2] / "docs" / "extending.md").read_text("utf-8")
    (metadata := tmp_path / "site" / "counter-1.dist-info").mkdir(parents=True)
    (metadata.parent / "counter.py").write_text(
        re.findall(r"```python\n(.*?)```", manual, re.S)[-1]
    )
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: counter\nVersion: 1\n")
    points = "[sluicegate.connectors]\ncounter = counter:Counter\nbroken = nowhere:Broken\n"
    (metadata / "entry_points.txt").write_text(points)
    monkeypatch.syspath_prepend(metadata.parent)
    installed_connectors.cache_clear()
    yield
    sys.modules.pop("counter", None)
    installed_connectors.cache_clear()


def test_a_connector_of_another_package_works(other_package, engine, monkeypatch, caplog):
    kinds = {each["name"]: each["secrets"] for each in engine.call("list_connectors")["connectors"]}
    assert (kinds["counter"], "broken" in kinds) == (["licence"], False)
    with refused("SECRET_NEEDED"):
        engine.call("create_connection", name="c", connector="counter", config={})
    engine.call("create_connection", name="c", connector="counter", config={"licence": "L-77x"})
    assert engine.call("test_connection", name="c")["answer"] == "Counter 1.0"
    link(engine, connection="c", table="squares")
    engine.call(
        "create_sync", name="s", connection="c", tables=[{"name": "squares", "dataset": "kept"}]
    )
    engine.call("start_sync", name="s")
    eventually(lambda: engine.call("get_sync", name="s")["observed_state"] == "COMPLETED")
    assert (
        engine.rows("FROM live") == engine.rows("FROM kept ORDER BY n") == [[1, 1], [2, 4], [3, 9]]
    )

    def careless(self):
        raise RuntimeError(self.config.licence.get_secret_value())

    monkeypatch.setattr("counter.Counter.test", careless)
    with refused("CONNECTOR_FAILED", "RuntimeError: [secret]"):
        engine.call("test_connection", name="c")
    assert "RuntimeError" in caplog.text
    assert "L-77x" not in caplog.text
