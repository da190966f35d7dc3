"""Each provider's own wire format, through the real litellm, loop and gate."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass

import httpx
import pytest
import respx

from assistant.provider import load_litellm
from assistant.toolbox import tool_schemas
from tests.harness import ORDERS, Served

KEY = "sk-test-0123456789"
QUERY, DELETE = {"sql": "SELECT count(*) FROM orders"}, {"name": "orders"}


def sse(events):
    lines = (
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    )
    return httpx.Response(200, headers={"content-type": "text/event-stream"}, text="".join(lines))


def halves(arguments):
    text = json.dumps(arguments)
    return text[:7], text[7:]


def openai_events(text, calls, same_index=False):
    deltas = [{"role": "assistant", "content": text}]
    for at, (name, arguments) in enumerate(calls):
        index = 0 if same_index else at
        deltas.append(
            {
                "tool_calls": [
                    {
                        "index": index,
                        "id": f"call_{at}",
                        "type": "function",
                        "function": {"name": name, "arguments": ""},
                    }
                ]
            }
        )
        deltas += (
            {"tool_calls": [{"index": index, "function": {"arguments": part}}]}
            for part in halves(arguments)
        )
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"})
    return [
        {
            "id": "chatcmpl-1",
            "object": "chat.completion.chunk",
            "created": 1,
            "model": "gpt-4.1",
            "choices": [choice],
        }
        for choice in choices
    ]


def anthropic_events(text, calls):
    thoughts = [{"type": "thinking_delta", "thinking": part} for part in ("Count ", "first.")]
    blocks = [
        (
            {"type": "thinking", "thinking": ""},
            [*thoughts, {"type": "signature_delta", "signature": "c2lnbmVk"}],
        ),
        ({"type": "text", "text": ""}, [{"type": "text_delta", "text": text}]),
    ]
    for at, (name, arguments) in enumerate(calls):
        deltas = [{"type": "input_json_delta", "partial_json": part} for part in halves(arguments)]
        blocks.append(
            ({"type": "tool_use", "id": f"toolu_{at}", "name": name, "input": {}}, deltas)
        )
    message = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "claude-sonnet-5",
        "content": [],
        "usage": {"input_tokens": 9, "output_tokens": 1},
    }
    events = [{"type": "message_start", "message": message}]
    for index, (start, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += (
            {"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas
        )
        events.append({"type": "content_block_stop", "index": index})
    ending = {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use" if calls else "end_turn"},
        "usage": {"output_tokens": 9},
    }
    return [*events, ending, {"type": "message_stop"}]


def gemini_events(text, calls):
    parts = [{"text": text}]
    for at, (name, arguments) in enumerate(calls):
        parts.append(
            {"functionCall": {"name": name, "args": arguments}}
            | ({} if at else {"thoughtSignature": "c2lnbmVk"})
        )
    candidates = [{"content": {"role": "model", "parts": [part]}, "index": 0} for part in parts]
    candidates.append(
        {"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": "STOP", "index": 0}
    )
    usage = {"promptTokenCount": 9, "candidatesTokenCount": 9, "totalTokenCount": 18}
    return [
        {"candidates": [candidate], "usageMetadata": usage, "responseId": "r1"}
        for candidate in candidates
    ]


@dataclass
class Wire:
    model: str
    host: str
    events: object
    closing_events: int


WIRES = {
    "openai": Wire("openai/gpt-4.1", "api.openai.com", openai_events, 1),
    "anthropic": Wire("anthropic/claude-sonnet-5", "api.anthropic.com", anthropic_events, 2),
    "gemini": Wire(
        "gemini/gemini-3.5-flash", "generativelanguage.googleapis.com", gemini_events, 1
    ),
}
every_provider = pytest.mark.parametrize("wire", WIRES, indirect=True)


@pytest.fixture
def wire(request, server):
    wire = WIRES[request.param]
    server.upload("orders", ORDERS)
    server.call("set_model", model=wire.model, api_key=KEY)
    with server.chat() as wire.chat, respx.mock(assert_all_called=False) as mock:
        wire.route = mock.post(host=wire.host)
        wire.sent = lambda: json.loads(wire.route.calls.last.request.content)
        yield wire


def converse(wire, **options):
    """Two calls in one reply, a confirmation, and the request that follows."""
    calls = [("query", QUERY), ("delete_dataset", DELETE)]
    wire.route.side_effect = [
        sse(wire.events("Looking.", calls, **options)),
        sse(wire.events("Gone.", [])),
    ]
    frames = wire.chat.say("Count the orders, then delete them")
    assert (frames.of("error"), frames.text, frames.one("tool")["result"]["rows"]) == (
        [],
        "Looking.",
        [[4]],
    )
    assert frames.one("proposal")["arguments"] == DELETE
    assert wire.chat.confirm(frames.one("proposal")).text == "Gone."
    return wire.sent()


@pytest.mark.parametrize("wire", ["openai"], indirect=True)
@pytest.mark.parametrize("same_index", [False, True])
def test_openai(wire, same_index):
    messages = converse(wire, same_index=same_index)["messages"]
    assert [json.loads(each["function"]["arguments"]) for each in messages[2]["tool_calls"]] == [
        QUERY,
        DELETE,
    ]
    assert [each.get("tool_call_id") for each in messages[3:]] == ["call_0", "call_1", None]


@pytest.mark.parametrize("wire", ["anthropic"], indirect=True)
def test_anthropic_gets_its_thinking_back_unchanged(wire):
    _, reply, answer = converse(wire)["messages"]
    assert reply["content"][0] == {
        "type": "thinking",
        "thinking": "Count first.",
        "signature": "c2lnbmVk",
    }
    assert [block["input"] for block in reply["content"][2:]] == [QUERY, DELETE]
    assert [block.get("tool_use_id") for block in answer["content"]] == ["toolu_0", "toolu_1", None]


@pytest.mark.parametrize("wire", ["gemini"], indirect=True)
def test_gemini_gets_its_signature_back_unchanged(wire):
    _, reply, *answers = converse(wire)["contents"]
    calls = [part for part in reply["parts"] if "function_call" in part]
    assert [part["function_call"]["args"] for part in calls] == [QUERY, DELETE]
    assert calls[0]["thoughtSignature"] == "c2lnbmVk"
    assert [part["function_response"]["name"] for part in answers[0]["parts"][:2]] == [
        "query",
        "delete_dataset",
    ]


FAULTS = {
    "MODEL_KEY_REFUSED": lambda wire: httpx.Response(
        401, json={"error": {"message": f"Bad key {KEY}"}}
    ),
    "MODEL_RATE_LIMITED": lambda wire: httpx.Response(
        429, json={"error": {"message": "Slow down"}}
    ),
    "MODEL_REQUEST_REFUSED": lambda wire: httpx.Response(
        404, json={"error": {"message": f"No model for {KEY}"}}
    ),
    "MODEL_UNAVAILABLE": lambda wire: httpx.Response(
        503, json={"error": {"message": "Overloaded"}}
    ),
    "MODEL_TIMED_OUT": lambda wire: httpx.ReadTimeout("timed out"),
    "MODEL_STREAM_CUT": lambda wire: sse(
        wire.events("I will", [("delete_dataset", DELETE)])[: -wire.closing_events]
    ),
}


@every_provider
@pytest.mark.parametrize("code", FAULTS)
def test_a_fault_says_what_to_do_and_the_conversation_goes_on(wire, code):
    wire.route.side_effect = [FAULTS[code](wire), sse(wire.events("Back.", []))]
    frames = wire.chat.say("Hello")
    assert (frames.one("error")["code"], frames.of("proposal")) == (code, [])
    assert frames.one("error")["hint"]
    assert KEY not in json.dumps(frames)
    assert wire.chat.say("Hello again").text == "Back."


@pytest.mark.parametrize("name", WIRES)
def test_a_missing_key_is_named_as_the_cause(server, name):
    server.call("set_model", model=WIRES[name].model)
    with server.chat() as chat, respx.mock:
        assert chat.say("Hello").one("error")["code"] == "MODEL_KEY_REFUSED"


def test_a_silent_model_times_out(provider, monkeypatch, tmp_path):
    monkeypatch.setenv("SLUICEGATE_MODEL_SECONDS", "2")
    provider.will_reply("Let me", hang=True)
    with Served(tmp_path) as server, server.chat() as chat:
        assert chat.say("Hello").one("error")["code"] == "MODEL_TIMED_OUT"


def nested(schema):
    yield schema
    for child in (*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])):
        yield from nested(child)


@every_provider
def test_every_tool_schema_keeps_to_the_providers_rules(wire):
    wire.route.side_effect = [sse(wire.events("Hi.", []))]
    wire.chat.say("Hello")
    tools = wire.sent()["tools"]
    tools = tools[0].get("function_declarations") or [tool.get("function", tool) for tool in tools]
    assert len(tools) == len(tool_schemas())
    for tool in tools:
        assert re.fullmatch(r"[a-z_]{1,64}", tool["name"])
        assert 0 < len(tool["description"]) <= 1024
        assert not tool.get("strict")  # strict mode takes no free-form object, such as run values
        root = (
            tool.get("parameters") or tool.get("input_schema") or tool.get("parametersJsonSchema")
        )
        for schema in nested(root) if root else ():
            assert not schema.keys() & {"$ref", "$defs", "anyOf", "oneOf", "allOf"}, tool["name"]
            assert schema["type"].lower() != "array" or "items" in schema
            assert set(schema.get("required", [])) <= set(schema.get("properties", {}))
            if "gemini" in wire.model and "parameters" in tool:
                assert schema.get("properties") != {}, tool["name"]
                assert "additionalProperties" not in schema
        assert not root or root["type"].lower() == "object"


@every_provider
def test_the_prefix_is_marked_for_caching_only_where_that_is_needed(wire):
    sent = converse(wire)
    if "anthropic" in wire.model:
        assert sent["system"][-1]["cache_control"] == {"type": "ephemeral"}
        assert sent["messages"][-1]["content"][-1]["cache_control"] == {"type": "ephemeral"}
    else:
        assert "cach" not in json.dumps(sent)


@pytest.mark.parametrize("wire", ["anthropic"], indirect=True)
def test_cached_tokens_count_as_input_and_cost_less(wire):
    events = wire.events("Hi.", [])
    events[0]["message"]["usage"]["cache_read_input_tokens"] = 1000
    wire.route.side_effect = [sse(events)]
    price = load_litellm().model_cost["claude-sonnet-5"]
    cost = 9 * (price["input_cost_per_token"] + price["output_cost_per_token"])
    assert wire.chat.say("Hello")[-1]["usage"]["turn"] == {
        "input_tokens": 1009,
        "cached_tokens": 1000,
        "output_tokens": 9,
        "cost": pytest.approx(cost + 1000 * price["cache_read_input_token_cost"]),
    }


TOO_LONG = {
    "api.openai.com": "This model's maximum context length is 128000 tokens.",
    "api.anthropic.com": "prompt is too long: 210000 tokens > 200000 maximum",
    "generativelanguage.googleapis.com": "The input token count (1100000) exceeds the maximum number of tokens allowed (1048576).",
}


@every_provider
def test_a_context_length_error_compacts_and_retries(wire):
    too_long = httpx.Response(400, json={"error": {"message": TOO_LONG[wire.host]}})
    wire.route.side_effect = [
        sse(
            wire.events("Looking.", [("query", {"sql": "SELECT md5(range::TEXT) FROM range(99)"})])
        ),
        too_long,
        sse(wire.events("Done.", [])),
    ]
    frames = wire.chat.say("Hash some numbers")
    assert (frames.of("error"), frames.text) == ([], "Looking.Done.")
    assert "Hash some numbers" in json.dumps(wire.sent())


@every_provider
def test_the_stored_key_never_reaches_the_model(wire):
    wire.route.side_effect = [sse(wire.events("Hi.", []))]
    wire.chat.say(f"My key is {KEY}.")
    assert "My key is [secret]." in json.dumps(wire.sent())


def test_litellm_stays_out_of_start_up_and_loads_offline_without_dotenv(tmp_path):
    (tmp_path / ".env").write_text("PLANTED=1\n")
    script = """
import os, socket, sys
import cli.main
assert not {"core", "assistant", "web"} & set(sys.modules)
import web.server
assert "litellm" not in sys.modules
reached = []
socket.getaddrinfo = socket.socket.connect = lambda *arguments, **_: reached.append(arguments) or 1 / 0
from assistant.provider import load_litellm
load_litellm()
assert not reached and "PLANTED" not in os.environ, reached
"""
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("LITELLM_")
    }
    assert (
        subprocess.run(
            [sys.executable, "-c", script], cwd=tmp_path, env=environment, check=False
        ).returncode
        == 0
    )
