import json

import pytest

from assistant import chat as chat_module
from assistant.excerpt import MODEL_CHARACTERS
from tests.harness import ORDERS, SLOW_SQL, pipeline
from tests.scripted_provider import call


def test_text_streams_and_the_conversation_reopens(provider, server, chat):
    provider.will_reply("Hello there, this arrives in pieces.")
    assert len(chat.say("Hi", attachments=["orders"]).of("text")) > 1
    assert "dataset orders(id BIGINT" in provider.last_told()
    assert "attached" in provider.last_told()
    chat.say("Again")
    assert "<workspace>" not in provider.last_told()
    with server.chat(chat.id) as reopened:
        assert [(frame["type"], frame.get("text")) for frame in reopened.history] == [
            *[("message", "Hi"), ("text", "Hello there, this arrives in pieces.")],
            *[("message", "Again"), ("text", "ok"), ("ready", None)],
        ]
    assert [each["title"] for each in server.call("list_conversations")["conversations"]] == ["Hi"]


@pytest.mark.parametrize(
    ("made", "told"),
    [
        ({"name": "query", "arguments": '{"sql": '}, "Invalid JSON"),
        ({"name": "query", "arguments": "[1]"}, "INVALID_ARGUMENTS"),
        (call("query", query="SELECT 1"), "sql: Field required"),
        (call("query", sql="SELECT amont FROM orders"), 'Candidate bindings: "amount"'),
        (call("list_dataset"), "Did you mean `list_datasets`"),
        (call("no such tool!"), "UNKNOWN_OPERATION"),
        (call("create_pipeline", **pipeline("p", "SELECT nope FROM orders")), "Stage `result`"),
        (call("start_run", pipeline="p"), "FORBIDDEN"),
    ],
)
def test_a_bad_call_goes_back_to_the_model_and_makes_no_card(provider, chat, made, told):
    provider.will_reply(calls=[made])
    frames = chat.say("try")
    assert (frames.of("proposal"), frames.text) == ([], "ok")
    assert told in provider.last_told()
    [replayed] = provider.requests[-1]["messages"][-2]["tool_calls"]
    assert isinstance(json.loads(replayed["function"]["arguments"]), dict)


def test_a_call_cut_off_by_the_length_limit_is_never_planned(provider, chat):
    provider.will_reply(calls=[call("delete_dataset", name="orders")], finish="length")
    frames = chat.say("go")
    assert (frames.of("proposal"), frames.one("tool")["error"]["code"]) == ([], "REPLY_CUT_OFF")


@pytest.mark.parametrize(
    "sql", ["SELECT range, md5(range::VARCHAR) FROM range(5000)", "SELECT repeat('x', 1000000)"]
)
def test_a_large_result_is_cut_for_the_model(provider, chat, sql):
    provider.will_call("query", sql=sql, limit=5000)
    chat.say("all of it")
    assert len(provider.last_told()) < MODEL_CHARACTERS + 200
    assert "Cut short" in provider.last_told()


def test_a_turn_has_a_limit_on_steps(provider, chat):
    for _ in range(20):
        provider.will_call("query", sql="SELECT 1")
    assert chat.say("loop").one("error")["code"] == "STEP_LIMIT_REACHED"
    assert len(provider.requests) == 20
    assert chat.say("go on").text == "ok"


def test_stop_ends_a_reply_and_keeps_what_was_said(provider, server, chat):
    provider.will_reply("So far", [call("delete_dataset", name="orders")], hang=True)
    chat.send("message", text="go")
    chat.until("text")
    with server.chat(chat.id) as second_tab:
        assert (second_tab.history.text, second_tab.history[-1]["busy"]) == ("So far", True)
    chat.send("stop")
    assert chat.until("turn_end") == [{"type": "turn_end"}]
    assert chat.say("again").text == "ok"
    assert provider.requests[-1]["messages"][-2] == {"role": "assistant", "content": "So far"}


def test_stop_interrupts_a_query_and_answers_every_call(provider, chat):
    for _ in range(5):  # more than there are slots, so a query left running would block the last
        provider.will_reply(
            calls=[call("query", sql=SLOW_SQL), call("delete_dataset", name="orders")]
        )
        chat.send("message", text="go")
        chat.until("working")
        chat.send("stop")
        assert [each["error"]["code"] for each in chat.until("turn_end").of("tool")] == [
            "CALL_INTERRUPTED"
        ] * 2
    assert chat.say("/sql SELECT 1").one("tool")["result"]["rows"] == [[1]]
    assert chat.say("again").text == "ok"


def test_a_message_during_a_turn_waits_for_it(provider, chat):
    provider.will_reply("First", hang=True)
    chat.send("message", text="one")
    chat.until("text")
    chat.send("message", text="two")
    provider.release.set()
    assert chat.until("turn_end").of("message") == []
    assert chat.until("turn_end").one("message")["text"] == "two"


def test_a_slow_runs_outcome_starts_a_turn_of_its_own(provider, server, chat, monkeypatch):
    monkeypatch.setattr(chat_module, "_QUICK_RUN_SECONDS", 0.01)
    server.upload("work", "n\n1\n")
    server.save(
        pipeline(
            "slow", "SELECT count(*) AS n FROM work, range(n) r WHERE hash(r.range) = 1", ["work"]
        )
    )
    provider.will_call("deploy_pipeline", name="slow")
    card = chat.say("deploy").one("proposal")
    server.upload("work", f"n\n{10**13}\n", mode="overwrite")
    confirmed = chat.confirm(card)
    assert (confirmed.of("run"), confirmed.text) == ([], "ok")
    server.call("cancel_run", id=confirmed.one("decision")["result"]["run_id"])
    assert chat.until("turn_end").one("run")["run"]["state"] == "Cancelled"
    assert "ended as Cancelled" in provider.last_told()


@pytest.mark.parametrize(
    "frame",
    [
        "{",
        "[]",
        "",
        b"\xff",
        '{"type": "shout"}',
        '{"type": "message", "text": " "}',
        '{"type": "message", "text": "\\ud800"}',
        "[" * 100_000,
    ],
)
def test_a_broken_frame_gets_an_error_and_the_socket_stays(chat, frame):
    chat.socket.send(frame)
    assert chat.until("error")[-1]["code"] == "INVALID_FRAME"
    assert chat.say("hello").text == "ok"


def test_slash_commands_use_cards_and_never_call_the_model(provider, server, chat):
    def apply(command):
        return chat.confirm(chat.say(command).one("proposal"))

    server.upload("days", ORDERS, partition_by="dt")
    apply("/create p SELECT id FROM orders")
    apply("/update p SELECT id FROM days WHERE dt = DATE '{{ run.dt }}'")
    assert chat.say("/preview p dt=2026-10-02").one("tool")["result"]["rows"] == [[3]]
    apply("/deploy P dt='2026-10-01'")
    assert server.rows("FROM p") == [[1], [2]]
    apply("/disable p")
    assert not chat.say("/pipelines").one("tool")["result"]["pipelines"][0]["enabled"]
    apply("/delete pipeline p")
    apply("/delete dataset p")
    assert len(chat.say("/datasets").one("tool")["result"]["datasets"]) == 2
    assert len(chat.say("/help").one("tool")["result"]["rows"]) > 10
    assert provider.requests == []


@pytest.mark.parametrize(
    ("command", "code", "saying"),
    [
        ("/deplyo p", "INVALID_COMMAND", "/deploy"),
        ("/create p", "INVALID_COMMAND", "/create NAME SELECT"),
        ("/deploy p 'open", "INVALID_COMMAND", "dt=VALUE"),
        ("/create p SELEC 1", "INVALID_SQL", "syntax"),
        ("/update nope SELECT 1", "PIPELINE_NOT_FOUND", "nope"),
    ],
)
def test_a_bad_command_says_what_is_wrong(chat, command, code, saying):
    error = chat.say(command).one("error")
    assert error["code"] == code
    assert saying in error["message"] + error.get("hint", "")


def test_an_emoji_split_between_chunks_arrives_whole(provider, chat):
    provider.will_reply("1234567\ud83d\ude00 and a stray \ud83d half")
    assert chat.say("smile").text == "1234567😀 and a stray \ufffd half"
