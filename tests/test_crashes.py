"""The real command in a process of its own, ended with `kill -9`."""

import time

from tests.faults.processes import serving
from tests.harness import ORDERS, SLOW_SQL, eventually, pipeline
from tests.scripted_provider import call


def test_an_interrupted_run_starts_again_and_orphans_are_swept(tmp_path):
    with serving(tmp_path) as server:
        server.upload("work", "n\n1\n")
        server.deploy(
            pipeline(
                "slow",
                "SELECT max(n) AS n FROM work, range(n) r WHERE hash(r.range) <> 1",
                ["work"],
            )
        )
        server.upload("work", f"n\n{10**13}\n", mode="overwrite")
        eventually(lambda: server.runs("slow")[-1]["state"] == "Running")
        interrupted = server.runs("slow")[-1]["id"]
        server.upload("work", "n\n7\n", mode="overwrite")
    orphan = tmp_path / "parquet" / "orphan.parquet"
    orphan.touch()
    time.sleep(0.01)
    with serving(tmp_path) as server:
        assert server.wait(interrupted)["state"] == "Completed"
        assert server.rows("FROM slow") == [[7]]
        eventually(lambda: not orphan.exists())


def test_a_card_and_an_open_call_survive(tmp_path, provider):
    with serving(tmp_path) as server, server.chat() as chat:
        server.upload("orders", ORDERS)
        server.save(pipeline("copy", "FROM orders"))
        card = chat.say("/deploy copy").one("proposal")
        files = set((tmp_path / "parquet").iterdir())
        provider.will_reply("Counting.", [call("query", sql=SLOW_SQL)])
        chat.send("message", text="count")
        chat.until("working")
        server.kill()
    with serving(tmp_path) as server, server.chat(chat.id) as chat:
        assert chat.history.one("proposal") == card
        chat.send("confirm", proposal_id=card["proposal_id"])
        assert chat.until("run")[-1]["run"]["rows_written"] == 4
        chat.until("turn_end")
        assert set((tmp_path / "parquet").iterdir()) == files
        assert chat.say("go on").text == "ok"
        assert "CALL_INTERRUPTED" in provider.last_told()
