"""The real command in a process of its own, ended with `kill -9`."""

import os
import random
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import httpx

from tests.harness import ADMIN_KEY, ORDERS, SLOW_SQL, HttpClient, eventually, pipeline
from tests.scripted_provider import call


@contextmanager
def serving(folder):
    command = [sys.executable, "-m", "cli", "serve", "--data", folder, "--port", "0"]
    environment = {**os.environ, "SLUICEGATE_ADMIN_KEY": ADMIN_KEY}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = next(line for line in process.stdout if "/login" in line)
            client = HttpClient(link.strip().partition("/login")[0])
            client.kill = process.kill
            with client.http:
                yield client
        finally:
            process.kill()


def test_no_append_lands_twice_and_no_trigger_is_lost(tmp_path):
    chance, acknowledged, number = random.Random(3), set(), 0
    with serving(tmp_path) as server:
        server.upload("src", "n\n0\n", partition_by="n")
        for name, source in (("once", "src"), ("twice", "once")):
            server.deploy(
                pipeline(
                    name,
                    f"FROM {source} WHERE n = {{{{ run.n }}}}",
                    [source],
                    mode="append",
                    partition_by=["n"],
                ),
                n=0,
            )
    for _ in range(4):
        with serving(tmp_path) as server, suppress(httpx.TransportError):
            server.rows("SELECT 1")
            threading.Timer(chance.uniform(0.1, 0.5), server.kill).start()
            while True:
                batch = range(number + 1, (number := number + 5) + 1)
                server.upload("src", "n\n" + "".join(f"{n}\n" for n in batch), mode="append")
                acknowledged.update(batch)
    with serving(tmp_path) as server:
        server.settle()
        stored = server.rows("FROM src ORDER BY n")
        assert acknowledged
        assert acknowledged <= {n for [n] in stored}
        assert len(stored) % 5 == 1
        assert server.rows("FROM once ORDER BY n") == server.rows("FROM twice ORDER BY n") == stored
        eventually(lambda: len(list((tmp_path / "parquet").iterdir())) == 3 * len(stored))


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
        assert chat.confirm(card).one("run")["run"]["rows_written"] == 4
        assert set((tmp_path / "parquet").iterdir()) == files
        assert chat.say("go on").text == "ok"
        assert "CALL_INTERRUPTED" in provider.last_told()
