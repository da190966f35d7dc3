"""History and tools in the shape that litellm takes for every provider."""

import json
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from assistant.entries import Entry, Failure, Json, Reply, ToolCall, ToolResult
from assistant.tools import CHAT_TOOLS
from core.pipelines.definition import Definition
from prompts import render

_VALIDATION_ONLY = {"title", "default", "maxLength", "maxItems", "minItems", "additionalProperties"}


def to_messages(history: Sequence[Entry], model: str) -> list[Json]:
    messages: list[Json] = [{"role": "system", "content": render("system")}]
    for entry in history:
        if isinstance(entry, Reply):
            messages.append(_assistant_message(entry, same_model=entry.model == model))
        elif isinstance(entry, ToolResult) and entry.call_id:
            messages.append(
                {"role": "tool", "tool_call_id": entry.call_id, "content": entry.prompt}
            )
        elif not isinstance(entry, Failure):
            messages.append({"role": "user", "content": entry.prompt})
    return messages


def _assistant_message(reply: Reply, same_model: bool) -> Json:
    """Signatures mean something only to the model that made them."""
    message: Json = {"role": "assistant", "content": reply.text or None}
    if reply.calls:
        message["tool_calls"] = [
            _call(call) | (call.extras if same_model else {}) for call in reply.calls
        ]
    return message | (reply.extras if same_model else {})


def _call(call: ToolCall) -> Json:
    """Providers refuse a history with a malformed call in it, even one that their model made."""
    name = call.name if re.fullmatch(r"[A-Za-z_][\w-]{0,63}", call.name, re.ASCII) else "unknown"
    arguments = call.arguments if call.parsed_arguments is not None else "{}"
    return {"id": call.id, "type": "function", "function": {"name": name, "arguments": arguments}}


def tool_schemas() -> list[Json]:
    """A fresh copy, since litellm edits schemas in place."""
    schemas: list[Json] = json.loads(_tool_schemas())
    return schemas


@cache
def _tool_schemas() -> str:
    tools = []
    for operation in CHAT_TOOLS.values():
        schema = operation.arguments.model_json_schema()
        # A definition's fields are explained once, on the tool that creates one.
        repeated = (
            issubclass(operation.arguments, Definition) and operation.arguments is not Definition
        )
        parameters = _plain(schema, schema.get("$defs", {}), described=True)
        if repeated:
            terse = _plain(schema, schema["$defs"], described=False)["properties"]
            parameters["properties"] |= {name: terse[name] for name in Definition.model_fields}
        function = {
            "name": operation.name,
            "description": operation.description,
            "parameters": parameters,
        }
        tools.append({"type": "function", "function": function})
    return json.dumps(tools)


def _plain(schema: Json, definitions: Json, described: bool) -> Json:
    """The part of JSON Schema that every provider takes: no references, and no unions."""
    schema = dict(schema)
    if reference := schema.pop("$ref", None):
        return _plain(definitions[reference.rpartition("/")[2]] | schema, definitions, described)
    if options := schema.pop("anyOf", None):
        first = next(option for option in options if option.get("type") != "null")
        return _plain(first | schema, definitions, described)
    dropped = _VALIDATION_ONLY | {"$defs"} | (set() if described else {"description"})
    plain: dict[str, Any] = {key: value for key, value in schema.items() if key not in dropped}
    if "properties" in plain:
        fields = plain["properties"].items()
        plain["properties"] = {
            name: _plain(field, definitions, described) for name, field in fields
        }
    elif plain.get("type") == "object":
        plain["additionalProperties"] = True
    if "items" in plain:
        plain["items"] = _plain(plain["items"], definitions, described)
    return plain
