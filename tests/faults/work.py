"""Kinds of work. Each takes a step at a time, remembers what was acknowledged, and checks that."""

import json
import random
import re
import time
from collections import Counter
from contextlib import closing

from core.errors import Problem
from tests.harness import Refused, eventually, pipeline
from tests.syncs.syncing import ITEMS, Syncing

ROWS = 5  # in each upload


def column(server, sql):
    """However many rows there are."""
    return json.loads(server.rows(f"SELECT to_json(list(v))::TEXT FROM ({sql}) t(v)")[0][0] or "[]")


def batch(number):
    return "batch,n\n" + "".join(f"{number},{n}\n" for n in range(ROWS))


class Uploads:
    """An upload whose answer was lost is not sent again. It must be there whole, or not at all."""

    def __init__(self, server):
        self.sent, self.acknowledged = 0, {0}
        server.upload("src", batch(0), partition_by="batch")

    def step(self, server):
        self.sent += 1
        server.upload("src", batch(self.sent), mode="append")
        self.acknowledged.add(self.sent)
        return True

    def verify(self, server):
        stored = Counter(column(server, "SELECT batch FROM src"))
        assert self.acknowledged <= stored.keys()
        assert set(stored.values()) == {ROWS}
        return len(self.acknowledged)


class Runs:
    """Each upload triggers an append, and that another, so a repeat or a lost trigger shows."""

    def __init__(self, server):
        self.seen = 0
        for name, source in (("once", "src"), ("twice", "once")):
            sql = f"FROM {source} WHERE batch = {{{{ run.batch }}}}"
            server.deploy(
                pipeline(name, sql, [source], mode="append", partition_by=["batch"]), batch=0
            )

    def step(self, server):
        counts = ", ".join(f"(SELECT count(*) FROM {name})" for name in ("src", "once", "twice"))
        [[src, once, twice]] = server.rows(f"SELECT {counts}")
        assert src % ROWS == once % ROWS == twice % ROWS == 0, "a partial version was seen"
        assert src >= once >= twice >= self.seen, "a version came twice, or went back"
        before, self.seen = self.seen, twice
        return twice > before

    def verify(self, server):
        rows = [
            column(server, f"SELECT [batch, n] FROM {name}") for name in ("src", "once", "twice")
        ]
        assert sorted(rows[0]) == sorted(rows[1]) == sorted(rows[2])
        return 2 * len(rows[0]) // ROWS


class Publications:
    """An app with two outputs, one of which counts the other's rows."""

    def __init__(self, server):
        self.seen = 0
        server.call(
            "create_app",
            name="echo",
            type="echo",
            inputs=[{"alias": "o", "dataset": "src", "trigger_on_update": True}],
            input_queries=[{"name": "rows", "sql": "SELECT n FROM inputs.o"}],
        )
        assert server.wait(server.call("run_app", name="echo")["run_id"])["state"] == "Succeeded"

    def step(self, server):
        [[said, counted]] = server.rows(
            "SELECT n, (SELECT count(*) FROM app_echo_copy) FROM app_echo_count"
        )
        assert said == counted >= self.seen, "the outputs are of different runs, or went back"
        before, self.seen = self.seen, said
        return said > before

    def verify(self, server):
        self.step(server)
        assert [[self.seen]] == server.rows("SELECT count(*) FROM src")
        runs = server.call("list_runs", app="echo", limit=1000)["runs"]
        assert {run["state"] for run in runs} == {"Succeeded"}
        for output in ("app_echo_copy", "app_echo_count"):
            assert server.call("get_dataset", name=output)["version"] == len(runs)
        return len(runs)


class Confirms:
    """Creates and deploys a pipeline by two cards. One whose answer was lost is confirmed again."""

    def __init__(self, server):
        self.done, self.conversation, self.card = 0, None, None
        server.upload("one", "n\n1\n")

    def step(self, server):
        number, deploys = divmod(self.done, 2)
        self.conversation = self.conversation or server.call("create_conversation")["id"]
        with server.chat(self.conversation) as chat:
            if not self.card:
                create = f"/create c{number} SELECT {number} AS n FROM one"
                chat.send("message", text=f"/deploy c{number}" if deploys else create)
                self.card = _awaited(chat, "proposal")["proposal_id"]
            chat.send("confirm", proposal_id=self.card)
            assert (decision := _awaited(chat, "decision"))["state"] == "applied", decision
        self.done, self.conversation, self.card = self.done + 1, None, None
        return True

    def verify(self, server):
        self.step(server)  # settles the card whose answer may have been lost
        server.settle()
        changes, page = [], {}
        while entries := server.call("list_audit_log", limit=200, **page)["changes"]:
            changes += [
                each["summary"]
                for each in entries
                if each["door"] == "chat" and re.search(r"\bc\d+\b", each["summary"])
            ]
            page = {"before_id": entries[-1]["change_id"]}
        assert len(changes) == len(set(changes)) == self.done
        for number in range(self.done // 2):
            assert server.rows(f"FROM c{number}") == [[number]]
            assert len(server.runs(f"c{number}")) == 1
        return self.done


def _awaited(chat, kind):
    while (frame := json.loads(chat.socket.recv(timeout=120)))["type"] != kind:
        if error := frame if frame["type"] == "error" else frame.get("error"):
            raise Refused(Problem(**error))
    return frame


class Webhooks:
    """An event is sent again, with its key, until it is acknowledged."""

    def __init__(self, server):
        self.path = server.call("create_webhook", name="shop", dataset="events")["path_with_secret"]
        self.done = 0

    def step(self, server):
        key = {"Idempotency-Key": str(self.done)}
        server.result(server.http.post(self.path, json={"n": self.done}, headers=key))
        self.done += 1
        return True

    def verify(self, server):
        self.step(server)
        assert sorted(column(server, "SELECT n FROM events")) == list(range(self.done))
        return self.done


class Syncs:
    """Change capture into a keyed dataset, an appended one and another database. Each source
    transaction adds two rows to a table with no key, so a half or a repeat of one shows."""

    def __init__(self, server, postgres):
        self.shop, self.mirror = postgres.new_database(), postgres.new_database()
        self.chance, self.seen = random.Random(8), 0
        self.shop.execute(
            f"{ITEMS} CREATE TABLE clicks (at int); INSERT INTO clicks VALUES (0), (0)"
        )
        server.call("create_connection", **self.mirror.connection("mirror"))
        appending = {"tables": ["clicks"], "write_mode": "append"}
        self.copy = Syncing(server, self.shop)
        Syncing(server, self.shop, "log", **appending)
        Syncing(server, self.shop, "mirrored", target="mirror", **appending)
        for name in ("copy", "log", "mirrored"):
            server.call("start_sync", name=name)
        self.copy.catches_up("clicks")

    def step(self, server):
        with closing(self.shop.connect()) as connection:
            for _ in range(5):
                key, other = self.chance.sample(range(300), 2)
                connection.cursor().execute(f"""
                    INSERT INTO items VALUES ({key}, md5('{other}'), 1, 0)
                        ON CONFLICT (id) DO UPDATE SET seen = items.seen + 1;
                    DELETE FROM items WHERE id = {other} AND id % 3 = 0;
                    INSERT INTO clicks VALUES ({key}), ({other})""")
        time.sleep(0.1)
        [[clicks]] = server.rows("SELECT count(*) FROM clicks")
        assert clicks % 2 == 0, "half of a transaction was seen"
        assert clicks >= self.seen, "a version went back"
        before, self.seen = self.seen, clicks
        return clicks > before

    def verify(self, server):
        self.copy.client, clicks = server, self.copy.original("clicks")
        self.copy.catches_up()
        wanted = [int(at) for [at] in clicks]
        eventually(lambda: sorted(column(server, "FROM clicks")) == wanted, 60)
        eventually(lambda: self.copy.original("clicks", self.mirror) == clicks, 60)
        for name in ("copy", "log", "mirrored"):  # an idle slot would hold up the next test
            server.call("stop_sync", name=name)
        return len(clicks) // 2
