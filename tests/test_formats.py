"""Data folders as earlier releases wrote them. They are never written again."""

import sqlite3
from contextlib import closing

import polars

from core.sources.connections.lookup import require_connection
from tests.earlier_formats import FOR_GOOD, unpack_format
from tests.harness import Served, eventually, refused
from tests.people.team import sign_in


def test_format_1_opens_whole(tmp_path):
    unpack_format(1, tmp_path)
    with Served(tmp_path, **FOR_GOOD) as server:
        assert [each["name"] for each in server.call("list_datasets")["datasets"]] == [
            "daily",
            "log",
            "orders",
            "total",
        ]
        assert server.rows("FROM daily ORDER BY dt") == [
            ["2026-10-01", "20.00"],
            ["2026-10-02", "7.25"],
        ]
        assert (
            [run["state"] for run in server.runs("daily")].count("Failed")
            == server.call("list_alerts")["total"]
            == 1
        )
        assert server.call("get_backfill", id=1)["total"] == 3
        assert server.call("get_model")["model"] == "openai/scripted"
        assert [key["name"] for key in server.call("list_keys")["keys"]] == ["agent"]

        [conversation] = server.call("list_conversations")["conversations"]
        with server.chat(conversation["id"]) as chat:
            assert chat.history.one("tool")["result"]["rows"] == [[5]]
            assert [card["state"] for card in chat.history.of("proposal")] == ["applied"] * 3 + [
                "pending"
            ]

        server.upload("orders", "id,dt,amount\n6,2026-10-03,2.00\n", mode="append")
        server.settle()
        assert server.rows("SELECT list(id ORDER BY id) FROM log") == [[[1, 2, 3, 4, 5, 6]]]
        assert (server.rows("FROM total"), server.call("list_alerts")["total"]) == ([[6]], 0)


def test_format_2_opens_whole(tmp_path):
    unpack_format(2, tmp_path)
    with Served(tmp_path, **FOR_GOOD) as server:
        orders = server.call("get_dataset", name="orders")
        assert (orders["tier"], orders["column_descriptions"]) == ("Gold", {"amount": "In euros"})
        assert len(server.call("query", sql="FROM orders", versions={"orders": 1})["rows"]) == 4
        assert server.call("get_dataset", name="people")["restricted"]
        assert server.call("get_dataset", name="rates")["kind"] == "registered"
        assert server.call("get_file_processor", name="inbox")["loaded"] == 1
        server.call("restore_dataset", name="gone")
        assert server.rows("FROM gone") == [[1]]

        [conversation] = server.call("list_conversations")["conversations"]
        with server.chat(conversation["id"]) as chat:
            assert chat.history.one("tool")["result"]["rows"] == [["zebra"]]
            applied, _waiting = chat.history.of("proposal")
            assert applied["preview"]["parts"][0]["difference"]["totals"][0]["percent"] == 100
        server.call("undo", change_id=chat.history.of("decision")[0]["change_id"])
        assert server.rows("FROM total") == [["25.75"]]

        server.call("delete_dataset", name="app_ship_unplaced")
        server.call("resume_publication", id=1)
        assert server.rows("SELECT count(*) FROM app_ship_placements") == [[2]]

        hook = server.call("rotate_webhook_secret", name="clicks")["path_with_secret"]
        server.http.post(hook, json={"page": "cart"}).raise_for_status()
        assert server.rows("SELECT page FROM clicks") == [["home"], ["cart"]]

        server.upload("orders", "id,dt,total\n6,2026-10-05,1.00\n", mode="append")
        server.settle()
        assert server.rows("SELECT list(id ORDER BY id) FROM log") == [[[1, 2, 3, 4, 5, 6]]]
        table = server.call("get_delta_table", name="orders")
        assert polars.read_delta(table["path"]).height == 6


def test_format_3_opens_whole(tmp_path):
    data, till = tmp_path / "data", tmp_path / "till.db"
    unpack_format(3, data)
    with closing(sqlite3.connect(till)) as source:
        source.executescript("""CREATE TABLE sales (id INTEGER PRIMARY KEY, seen INTEGER);
                                INSERT INTO sales VALUES (1, 30), (2, 20)""")
    with Served(data, allowed_folders=str(tmp_path), **FOR_GOOD) as server:
        names = "SELECT id, name FROM items ORDER BY id"
        assert server.rows(names) == [[1, "rivet"], [3, None]]
        assert len(server.call("query", sql=names, versions={"items": 2})["rows"]) == 3
        assert server.call("get_sync", name="copy")["observed_state"] == "STOPPED"
        assert server.call("get_sync", name="nightly")["metrics"]["rows"] == 2
        with server.workspace.catalog.read() as session:
            sealed = require_connection(session, "shop").sealed
        assert server.workspace.vault.unseal(sealed).keys() == {"password"}

        server.call(
            "update_connection", name="till", connector="sqlite", config={"path": str(till)}
        )
        server.call("start_sync", name="nightly")
        eventually(
            lambda: server.rows("FROM sales ORDER BY id") == server.rows("FROM live ORDER BY id")
        )

        reader, builder = (
            sign_in(server, name, "password of the fixture") for name in ("reader", "builder")
        )
        assert reader.rows("FROM people") == [["zebra"]]
        with refused("DATASET_RESTRICTED"):
            builder.rows("FROM people")

        [conversation] = server.call("list_conversations")["conversations"]
        with server.chat(conversation["id"]) as chat:
            assert chat.history.one("proposal")["operation"] == "deploy_pipeline"
        assert (
            server.deploy(server.call("get_pipeline", name="from_git")["working"])["rows_written"]
            == 2
        )
