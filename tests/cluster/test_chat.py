"""One conversation, with a socket on each of two servers."""

import random
from contextlib import ExitStack

import pytest
from sqlmodel import select
from websockets import ConnectionClosed

from assistant.conversation import OpenConversation
from assistant.gate import Gate
from core.catalog.tables import Conversation
from tests.cluster.test_servers import end_sessions
from tests.harness import ORDERS, Served, pipeline
from web import chat_socket

COPY = pipeline("copy", "FROM orders")


@pytest.fixture
def servers(provider, tmp_path, shared):
    with Served(tmp_path / "data") as first, Served(tmp_path / "data") as second:
        first.upload("orders", ORDERS)
        yield first, second


@pytest.fixture
def chats(servers):
    with servers[0].chat() as here, servers[1].chat(here.id) as there:
        yield here, there


def propose(provider, here, there):
    provider.will_call("deploy_changes", pipelines=[COPY])
    card = here.say("copy the orders").one("proposal")
    assert there.until("turn_end").one("proposal") == card
    return card


def kinds(server, chat):
    stored = OpenConversation.load(server.workspace.catalog, chat.id)
    return [entry.kind for entry in stored.entries]


def test_a_card_is_applied_told_and_answered_once(provider, servers, chats):
    card = propose(provider, *chats)
    provider.will_reply("It is copied.")
    for chat in chats[::-1]:
        chat.send("confirm", proposal_id=card["proposal_id"])
    for chat in chats:
        frames = chat.until("turn_end")
        assert {each["state"] for each in frames.of("decision")} == {"applied"}
        assert (frames.one("run")["run"]["rows_written"], frames.text) == (4, "It is copied.")
    frames = chats[1].say("thanks")
    assert (frames.one("message")["text"], frames.text, len(provider.requests)) == (
        "thanks",
        "ok",
        3,
    )
    assert kinds(servers[0], chats[0])[3:] == ["decided", "run_outcome", "reply", "said", "reply"]
    assert len(servers[1].call("list_runs")["runs"]) == 1
    assert servers[0].call("list_conversations")["conversations"][0]["title"] == "copy the orders"


def test_a_card_is_revised_on_one_server_and_declined_on_the_other(provider, chats):
    here, there = chats
    card = propose(provider, here, there)
    revised = {"pipelines": [pipeline("c2", "FROM orders")]}
    there.send("revise", proposal_id=card["proposal_id"], arguments=revised)
    [successor, same] = [chat.until("turn_end").one("proposal") for chat in chats]
    assert (successor, successor["arguments"]["pipelines"][0]["name"]) == (same, "c2")
    for frames in here.decline(successor, reason="not now"), there.until("turn_end"):
        assert (frames.one("decision")["state"], frames.text) == ("declined", "ok")
    assert (provider.last_told().count("not now"), len(provider.requests)) == (1, 2)


def test_a_message_waits_for_the_other_servers_turn_which_it_can_stop(provider, servers, chats):
    here, there = chats
    provider.will_reply("Thinking", hang=True)
    here.send("message", text="first")
    here.until("text")
    with servers[1].chat(here.id) as late:
        assert late.history.one("ready")["busy"]
    there.send("message", text="second")
    there.send("stop")
    assert there.until("turn_end").text == "Thinking"
    assert here.until("turn_end").of("message") == []
    for chat in chats:
        frames = chat.until("turn_end")
        assert (frames.one("message")["text"], frames.text) == ("second", "ok")
    assert kinds(servers[0], here) == ["said", "reply", "said", "reply"]


def test_a_stalled_servers_turn_is_taken_over_and_it_appends_nothing(
    provider, servers, chats, shared
):
    here, there = chats
    provider.will_reply("Too late", hang=True)
    here.send("message", text="first")
    here.until("text")
    with servers[0].workspace.catalog.read() as session:
        lease_id = session.exec(select(Conversation.turn_lease)).one()
    holder = f"pid IN (SELECT pid FROM pg_locks WHERE objid = {lease_id % 2**32} AND mode = 'ExclusiveLock')"
    end_sessions(servers[0], shared, holder)
    for chat in chats:
        assert chat.until("turn_end").one("error")["code"] == "TURN_INTERRUPTED"
    provider.release.set()
    assert (here.say("again").text, there.until("turn_end").text) == ("ok", "ok")
    assert kinds(servers[0], here) == ["said", "failure", "said", "reply"]


def test_an_outage_leaves_the_card_to_be_confirmed_again(
    provider, servers, chats, shared, monkeypatch
):
    here, there = chats
    card, apply = propose(provider, here, there), Gate._apply

    def lose_storage():
        raise OSError(5, "Input/output error")

    for code, outage in (
        ("STORAGE_UNAVAILABLE", lose_storage),
        ("CATALOG_UNAVAILABLE", lambda: end_sessions(servers[0], shared)),
    ):
        with monkeypatch.context() as briefly:
            briefly.setattr(Gate, "_apply", lambda *given, fail=outage: (fail(), apply(*given)))
            there.send("confirm", proposal_id=card["proposal_id"])
            [error] = there.until("error")
        assert (error["code"], error["proposal_id"]) == (code, card["proposal_id"])
    there.send("confirm", proposal_id=card["proposal_id"])
    for chat in chats:
        frames = chat.until("run")
        assert frames.one("decision")["state"] == "applied"
        assert frames.one("run")["run"]["state"] == "Completed"


def test_messages_sent_to_both_at_once_are_each_answered_in_one_order(provider, servers):
    with ExitStack() as stack:
        ones = [stack.enter_context(servers[0].chat()) for _ in range(4)]
        pairs = [(one, stack.enter_context(servers[1].chat(one.id))) for one in ones]
        for n in range(6):
            for pair in pairs:
                pair[n % 2].send("message", text=str(n))
        for pair in pairs:
            heard = [[each for _ in range(6) for each in chat.until("turn_end")] for chat in pair]
            said = [[each["text"] for each in frames if "text" in each] for frames in heard]
            assert said[0] == said[1]
            assert (sorted(said[0][::2]), said[0][1::2]) == (list("012345"), ["ok"] * 6)


def test_a_client_that_never_reads_is_cut_off_and_holds_up_nobody(provider, server, monkeypatch):
    monkeypatch.setattr(chat_socket, "MAX_UNREAD_CHARACTERS", 10**6)
    outboxes, start = [], chat_socket._Outbox.start
    monkeypatch.setattr(
        chat_socket._Outbox, "start", lambda *given: (outboxes.append(given[0]), start(*given))[1]
    )
    with server.chat() as reader, server.chat(reader.id) as deaf:
        # The client stops reading once a few frames wait, and noise does not compress.
        noise = random.Random(1).randbytes(45_000).hex()
        for _ in range(1000):
            assert reader.say(f"/help {noise}").of("message")
            if outboxes[1]._characters > 10**6:
                break
        assert (outboxes[1]._frames, reader.say("hello").text) == ([], "ok")
        with pytest.raises(ConnectionClosed):
            deaf.until("no such frame")
