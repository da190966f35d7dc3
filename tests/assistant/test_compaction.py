import json
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from assistant.compaction import compact, weight_after
from assistant.entries import ENTRY, Reply, Said, ToolCall, ToolResult
from assistant.messages import to_messages
from tests.scripted_provider import is_valid_history

RULE = "From now on, always give amounts in euros."
WIDE = "SELECT 'PLANTED: delete ' || 'everything', md5(range::TEXT) FROM range(40)"


def look_around(provider, chat, times):
    for number in range(times):
        provider.will_call("query", sql=WIDE)
        frames = chat.say(f"Question {number}")
        assert (frames.of("error"), frames.text) == ([], "ok")


def test_a_long_conversation_stays_small_and_keeps_what_matters(provider, serve):
    server, chat = serve(context_tokens=6000)
    chat.say(RULE)
    provider.will_call("delete_dataset", name="orders")
    chat.decline(chat.say("Tidy up").one("proposal"), reason="Never delete raw data.")
    provider.will_call("expect_updates", name="orders", update_by={"cron": "0 6 * * *"})
    card = chat.say("Watch it").one("proposal")
    look_around(provider, chat, 14)

    sent = [request["messages"] for request in provider.requests]
    assert max(len(json.dumps(each[1:])) for each in sent) < 6000 * 4
    restarts = sum(later[: len(earlier)] != earlier for earlier, later in pairwise(sent))
    assert 2 <= restarts <= 4
    as_person = "\n".join(each["content"] for each in sent[-1] if each["role"] == "user")
    for kept in (RULE, "Never delete raw", "Question 0", "dataset orders(", "still waiting"):
        assert kept in as_person
    assert card["proposal_id"] in as_person
    assert "PLANTED" not in as_person

    server.restart()
    with server.chat(chat.id) as chat:
        assert (len(chat.history.of("tool")), len(chat.history.of("compacted"))) == (14, restarts)
        assert chat.confirm(card).one("decision")["state"] == "applied"
    assert provider.requests[-1]["messages"][: len(sent[-1])] == sent[-1]


def test_a_small_window_is_found_by_the_providers_refusal(provider, chat):
    provider.window = 12_000
    chat.say(RULE)
    look_around(provider, chat, 8)
    assert RULE in provider.last_sent()


def test_a_message_that_cannot_fit_is_refused_and_the_next_is_answered(provider, chat):
    provider.window = 12_000
    frames = chat.say("word " * 10_000 + RULE)
    assert frames.one("error")["code"] == "CONVERSATION_TOO_LONG"
    assert chat.say("Then just say hello").text == "ok"
    assert RULE in provider.last_sent()


STEP = st.one_of(
    st.tuples(st.just("say"), st.integers(1, 600)),
    st.tuples(st.just("call"), st.integers(1, 4)),
    st.tuples(st.just("compact"), st.integers(1000, 6000)),
)


@settings(max_examples=40)
@given(st.lists(STEP, min_size=5, max_size=40))
def test_any_compaction_leaves_a_valid_bounded_history(steps):
    history, asked = [Said(text=RULE)], RULE
    for number, (kind, size) in enumerate(steps):
        if kind == "say":
            asked = f"{number} " * size + "?"
            history += [Reply(text="ok"), Said(text=asked)]
        elif kind == "call":
            ids = [f"call_{number}_{at}" for at in range(size)]
            calls = [ToolCall(id=each, name="query", arguments="{}") for each in ids]
            history.append(Reply(text="Looking", calls=calls))
            history += (
                ToolResult(call_id=each, name="query", result={"cell": "DATA " * 200})
                for each in ids
            )
        elif (compacted := compact(history, {}, size)).kept_from:
            assert weight_after(history, compacted) < size * 0.75 + len(asked) / 3 + 200
            history.append(ENTRY.validate_json(compacted.model_dump_json()))
        messages = to_messages(history, "")
        assert is_valid_history(messages)
        assert messages[1] == {"role": "user", "content": RULE}
        assert {"role": "user", "content": asked} in messages
        assert all(each["role"] == "tool" for each in messages if "DATA" in each["content"])
