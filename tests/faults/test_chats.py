"""Many chats at once beside all other work, and a provider that hangs."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.faults.load import Load
from tests.faults.processes import serving
from tests.harness import Served, eventually


@pytest.mark.long
def test_200_chats_at_once_with_runs_in_progress(kind, folder, settings, postgres_server, provider):
    chats = 200

    def converse(number, chat):
        frames = chat.say("How many rows are there?")
        card = chat.say(f"/create p{number} SELECT {number} AS n FROM fixed").one("proposal")
        chat.send("confirm", proposal_id=card["proposal_id"])
        frames += chat.until("decision")
        assert (frames.of("error"), frames.text, frames[-1]["state"]) == ([], "ok", "applied")

    with serving(folder, **settings) as server:
        server.upload("fixed", "n\n1\n")
        for _ in range(chats):
            provider.will_call("query", sql="SELECT count(*) FROM src")
        sockets = ExitStack()
        opened = [sockets.enter_context(server.chat(seconds=300)) for _ in range(chats)]
        with sockets, Load(server, postgres_server) as load, ThreadPoolExecutor(chats) as threads:
            load.goes_on()
            started = time.monotonic()
            list(threads.map(converse, range(chats), opened))
            seconds = time.monotonic() - started
        names = {each["name"] for each in server.call("list_pipelines", contains="p")["pipelines"]}
        assert names == {f"p{number}" for number in range(chats)}
        print(f"{chats} chats on {kind} took {seconds:.0f} s, beside", load.verify())


def test_a_provider_that_hangs_holds_up_only_its_own_chat(folder, provider):
    provider.will_reply(hang=True)
    with Served(folder) as server, server.chat() as hanging, server.chat() as other:
        hanging.send("message", text="Hello")
        eventually(lambda: provider.requests, 60)
        assert other.say("Hello").text == "ok"
        hanging.send("stop")
        hanging.until("turn_end")
        assert hanging.say("Hello again").text == "ok"
