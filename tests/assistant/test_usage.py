import pytest

from assistant.provider import load_litellm

REPORTED = {
    "prompt_tokens": 1000,
    "completion_tokens": 100,
    "total_tokens": 1100,
    "prompt_tokens_details": {"cached_tokens": 600},
}


def test_tokens_and_cost_add_up_for_the_turn_and_the_conversation(provider, serve):
    server, chat = serve(model="openai/gpt-4.1")
    price = load_litellm().model_cost["gpt-4.1"]
    cost = (
        400 * price["input_cost_per_token"]
        + 600 * price["cache_read_input_token_cost"]
        + 100 * price["output_cost_per_token"]
    )

    def of(calls):
        tokens = {"input_tokens": 1000, "cached_tokens": 600, "output_tokens": 100, "cost": cost}
        return {name: pytest.approx(each * calls) for name, each in tokens.items()}

    provider.usage = REPORTED
    provider.will_reply()
    assert chat.say("An empty reply is paid for too")[-1]["usage"]["turn"] == of(1)
    provider.will_call("query", sql="SELECT 1")
    expected = {"turn": of(2), "conversation": of(3)}
    assert chat.say("Count")[-1]["usage"] == expected
    server.restart()
    with server.chat(chat.id) as chat:
        assert chat.history[-1]["usage"] == expected
        assert chat.say("/sql SELECT 1")[-1]["usage"] == {"turn": of(0), "conversation": of(3)}


def test_a_model_with_no_price_has_an_unknown_cost(provider, chat):
    provider.usage = REPORTED
    turn = chat.say("Hello")[-1]["usage"]["turn"]
    assert (turn["input_tokens"], turn["cost"]) == (1000, None)


@pytest.mark.parametrize("cap", [{"turn_tokens": 3000}, {"turn_cost": 0.005}])
def test_a_turn_ends_at_its_cap_and_the_next_starts_afresh(provider, serve, cap):
    _, chat = serve(model="openai/gpt-4.1", **cap)
    provider.usage = REPORTED
    for _ in range(4):
        provider.will_call("query", sql="SELECT 1")
    frames = chat.say("Go round")
    assert (frames.one("error")["code"], len(provider.requests)) == ("TURN_LIMIT_REACHED", 3)
    assert chat.say("go on").text == "ok"
