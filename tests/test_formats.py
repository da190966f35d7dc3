"""Data folders as earlier releases wrote them. They are never written again."""

import shutil
from pathlib import Path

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
