"""Data folders as earlier releases wrote them. They are never written again."""

import shutil
from pathlib import Path

import polars

from tests.harness import Served


def test_format_1_opens_whole(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "formats" / "1.tar.xz", tmp_path)
    with Served(tmp_path) as server:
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
    shutil.unpack_archive(Path(__file__).parent / "formats" / "2.tar.xz", tmp_path)
    with Served(tmp_path, history_days=36_500) as server:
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
