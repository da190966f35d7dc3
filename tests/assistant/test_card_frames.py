"""What happens around a card: its runs, its expiry, its buttons, and unsaved editor changes."""

from datetime import timedelta

from sqlmodel import select, update

from assistant import chat as chat_module
from assistant import gate, operations
from core.catalog.tables import Conversation, Proposal, now
from tests.harness import eventually, pipeline
from tests.scripted_provider import call

COPY = pipeline("copy", "FROM orders")


def propose(chat, provider, *pipelines):
    provider.will_call("deploy_changes", pipelines=pipelines or [COPY])
    return chat.say("please").one("proposal")


def press(chat, button, card):
    chat.send(button, proposal_id=card["proposal_id"])
    return chat.until("turn_end")


def test_each_run_of_a_card_is_reported_once(provider, server, chat):
    frames = chat.confirm(propose(chat, provider, COPY, pipeline("next", "FROM copy", ["copy"])))
    run_ids = frames.one("decision")["result"]["run_ids"]
    assert [each["run"]["id"] for each in frames.of("run")] == run_ids
    assert provider.last_told().count("ended as Completed") == 2
    server.restart()
    with server.chat(chat.id) as chat:
        assert (len(chat.history.of("run")), chat.say("and?").of("run")) == (2, [])


def test_the_model_answers_when_a_cards_last_run_has_ended(provider, server, chat, monkeypatch):
    monkeypatch.setattr(chat_module, "_QUICK_RUN_SECONDS", 0.01)
    server.upload("work", "n\n1\n")
    sql = "SELECT count(*) AS n FROM work, range(n) r WHERE hash(r.range) = 1"
    sources = [{"dataset": "work", "trigger_on_update": False}]
    card = propose(chat, provider, pipeline("a", sql, sources), pipeline("b", sql, sources))
    server.upload("work", f"n\n{10**13}\n", mode="overwrite")
    run_ids = chat.confirm(card).one("decision")["result"]["run_ids"]
    for run_id, answer in zip(run_ids, ["", "ok"], strict=True):
        server.call("cancel_run", id=run_id)
        frames = chat.until("turn_end")
        assert (frames.one("run")["run"]["id"], frames.text) == (run_id, answer)
    assert provider.last_told().count("ended as Cancelled") == 2


def test_the_model_hears_which_cards_still_wait(provider, chat):
    provider.will_reply(
        calls=[call("create_pipeline", **pipeline(name, "FROM orders")) for name in "ab"]
    )
    first, second = chat.say("two things").of("proposal")
    chat.confirm(first)
    assert f"Still waiting for the person: {second['proposal_id']}" in provider.last_told()


def test_a_card_expires_by_itself_and_can_be_proposed_again(provider, server, chat, monkeypatch):
    files = set(server.workspace.store.files.path.iterdir())
    with monkeypatch.context() as briefly:
        briefly.setattr(gate, "CARD_LIFETIME", timedelta(seconds=0.2))
        card = propose(chat, provider)
    assert chat.until("turn_end").one("decision")["state"] == "expired"
    assert set(server.workspace.store.files.path.iterdir()) == files
    again = press(chat, "propose_again", card).one("proposal")
    assert press(chat, "propose_again", card).one("proposal") == again
    assert (again["arguments"], len(provider.requests)) == (card["arguments"], 1)
    assert chat.confirm(again).one("run")["run"]["rows_written"] == 4
    for told in ("is expired", f"pressed Propose again on card {card['proposal_id']}", "applied"):
        assert told in provider.last_told()


def test_a_card_that_expired_unseen_is_expired_on_opening(provider, server, chat):
    propose(chat, provider)
    with server.workspace.catalog.write() as transaction:
        transaction.exec(update(Proposal).values(expires_at=now()))
    server.restart()
    with server.chat(chat.id) as chat:
        assert chat.history.one("decision")["state"] == "expired"


def test_a_stale_card_is_planned_afresh(provider, server, chat):
    card = propose(chat, provider)
    for button in ("propose_again", "undo"):
        assert press(chat, button, card).one("error")["code"] == "WRONG_CARD_STATE"
        missing = press(chat, button, {"proposal_id": "card_none"})
        assert missing.one("error")["code"] == "PROPOSAL_NOT_FOUND"
    server.deploy(pipeline("copy", "FROM orders LIMIT 1"))
    decision = chat.confirm(card).one("decision")
    assert (decision["state"], decision["undoable"]) == ("stale", False)
    assert press(chat, "propose_again", card).one("proposal")["preview"]["rows_added"] == 3


def test_undo_makes_a_card_with_no_model_call(provider, server, chat):
    server.deploy(COPY)
    card = propose(chat, provider, pipeline("copy", "FROM orders WHERE id < 4"))
    decision = chat.confirm(card).one("decision")
    assert decision["undoable"]
    assert f"as change {decision['change_id']}" in provider.last_told()
    asked = len(provider.requests)
    undo = press(chat, "undo", card).one("proposal")
    assert (undo["operation"], undo["arguments"]) == ("undo", {"change_id": decision["change_id"]})
    assert server.rows("SELECT count(*) FROM copy") == [[3]]
    chat.confirm(undo)
    assert (server.rows("SELECT count(*) FROM copy"), len(provider.requests)) == ([[4]], asked)
    with server.chat(chat.id) as again:
        assert [each["state"] for each in again.history.of("decision")] == ["applied"] * 2
    chat.say("what happened?")
    assert f"pressed Undo on card {card['proposal_id']}" in provider.last_told()


def test_unsaved_editor_changes_block_a_deploy_until_they_are_gone(provider, server, chat):
    server.save(COPY)
    card = propose(chat, provider)
    files = set(server.workspace.store.files.path.iterdir())
    with server.chat(chat.id) as editor:
        editor.send("viewing", pipeline="copy", unsaved=["Copy"])
        editor.send("confirm", proposal_id=card["proposal_id"])
        error = editor.until("error")[-1]
        assert (error["code"], error["proposal_id"]) == ("UNSAVED_CHANGES", card["proposal_id"])
        provider.will_call("deploy_changes", pipelines=[COPY])
        for text in ("again", "/deploy copy"):
            assert chat.say(text, viewing={}).one("tool")["error"]["code"] == "UNSAVED_CHANGES"
        chat.send("revise", proposal_id=card["proposal_id"], arguments=card["arguments"])
        assert chat.until("error")[-1]["code"] == "UNSAVED_CHANGES"
        assert set(server.workspace.store.files.path.iterdir()) == files
        propose(chat, provider, pipeline("other", "FROM orders"))
    eventually(lambda: chat.say("/deploy copy").of("proposal"))
    assert chat.confirm(card).one("decision")["state"] == "applied"


def test_a_slash_command_keeps_its_attachments(provider, chat):
    assert chat.say("/datasets", attachments=["orders"]).one("message")["attachments"] == ["orders"]
    chat.say("and?")
    assert "now these datasets: orders" in provider.last_told()


def test_empty_conversations_do_not_pile_up(server, chat, monkeypatch):
    def stored():
        with server.workspace.catalog.read() as session:
            return set(session.exec(select(Conversation.id)))

    chat.say("/help")
    monkeypatch.setattr(operations, "MAX_EMPTY", 3)
    with server.chat() as left_open:
        made = [server.call("create_conversation")["id"] for _ in range(5)]
        assert stored() == {chat.id, *made[-3:]}
        assert left_open.say("/help").of("error") == []
    monkeypatch.setattr(operations, "EMPTY_LIFETIME", timedelta(0))
    newest = server.call("create_conversation")["id"]
    assert stored() == {chat.id, left_open.id, newest}
