"""Taking secrets and passwords out of what is said in chat, before any of it is stored."""

import json
from difflib import get_close_matches

from assistant.entries import Json, Reply, ToolCall, as_object
from assistant.masking import MASK
from assistant.toolbox import CALL_OPERATION
from core.operations.definition import Context
from core.sources.connections.held import with_references

_WITH_SECRETS = ("create_connection", "update_connection")
_WITH_PASSWORDS = ("create_user", "set_password", "change_password")  # chat refuses all three


def takes_secrets(operation: str) -> bool:
    """Also under a mistyped name, since a call that fails is stored too."""
    return bool(get_close_matches(operation.lower(), _WITH_SECRETS, cutoff=0.85))


def discreet_arguments(context: Context, operation: str, arguments: Json) -> Json:
    return with_references(context.workspace, arguments) if takes_secrets(operation) else arguments


def discreet_command(context: Context, text: str) -> str:
    name, words = [*text.split(maxsplit=1), ""][:2]
    hidden = _discreet_json(context, name.removeprefix("/"), words) if words else words
    return text if hidden == words else f"{name} {hidden}"


def discreet_reply(context: Context, reply: Reply) -> Reply:
    """A model passes on a password that a person wrote in a message."""
    return reply.model_copy(update={"calls": [_discreet(context, each) for each in reply.calls]})


def _discreet(context: Context, call: ToolCall) -> ToolCall:
    text = _discreet_json(context, call.name, call.arguments)
    if call.name == CALL_OPERATION and (outer := as_object(text)):
        given = outer.get("arguments", "{}")
        inner = given if isinstance(given, str) else json.dumps(given)
        if inner != (hidden := _discreet_json(context, str(outer.get("operation")), inner)):
            text = json.dumps(outer | {"arguments": hidden})
    return ToolCall(id=call.id, name=call.name, arguments=text, extras=call.extras)


def _discreet_json(context: Context, operation: str, text: str) -> str:
    if get_close_matches(operation.lower(), _WITH_PASSWORDS, cutoff=0.85):
        return MASK
    if not takes_secrets(operation):
        return text
    if (given := as_object(text)) is None:
        return MASK  # which is no more a JSON object than the text was
    hidden = with_references(context.workspace, given)
    return text if hidden == given else json.dumps(hidden, ensure_ascii=False)
