"""History in the shape that litellm takes for every provider."""

import re
from collections.abc import Callable, Sequence

from assistant.entries import Compacted, Entry, Json, Reply, ToolCall
from assistant.toolbox import instructions
from prompts import without_tags

Mask = Callable[[str], str]


def to_messages(history: Sequence[Entry], model: str, mask: Mask = str) -> list[Json]:
    messages: list[Json] = [{"role": "system", "content": instructions()}]
    for entry in as_sent(history):
        if entry.kind == "reply":  # `isinstance` is slow on pydantic's classes
            if entry.text or entry.calls:
                messages.append(_assistant_message(entry, entry.model == model, mask))
        elif entry.kind == "tool_result" and entry.call_id:
            content = mask(entry.prompt)
            messages.append({"role": "tool", "tool_call_id": entry.call_id, "content": content})
        elif entry.kind != "failure":
            messages.append({"role": "user", "content": mask(entry.prompt)})
    return messages


def as_sent(history: Sequence[Entry]) -> Sequence[Entry]:
    """The latest compaction stands in for all that came before its cut."""
    latest = next((each for each in reversed(history) if each.kind == "compacted"), None)
    if not isinstance(latest, Compacted):
        return history
    kept = (each for each in history[latest.kept_from :] if each.kind != "compacted")
    return [*latest.earlier, latest, *kept]


def _assistant_message(reply: Reply, same_model: bool, mask: Mask) -> Json:
    """Signatures mean something only to the model that made them."""
    message: Json = {"role": "assistant", "content": mask(reply.prompt) or None}
    if reply.calls:
        message["tool_calls"] = [
            _call(call, mask) | (call.extras if same_model else {}) for call in reply.calls
        ]
    return message | reply.extras if same_model else message


def _call(call: ToolCall, mask: Mask) -> Json:
    """Providers refuse a history with a malformed call in it, even one that their model made."""
    name = call.name if re.fullmatch(r"[A-Za-z_][\w-]{0,63}", call.name, re.ASCII) else "unknown"
    arguments = mask(without_tags(call.arguments)) if call.parsed_arguments is not None else "{}"
    return {"id": call.id, "type": "function", "function": {"name": name, "arguments": arguments}}
