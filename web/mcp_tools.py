"""The operations that are open to agents, as MCP tools."""

import logging
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic.json_schema import GenerateJsonSchema
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from assistant.excerpt import fitted
from assistant.service import OPERATIONS
from core.errors import InternalError, LimitExceeded
from core.operations.definition import Change, Door, Operation
from core.operations.registry import find_operation
from prompts import as_json, render
from web.api import MAX_JSON_BYTES, context_of
from web.hang_up import unless_hung_up
from web.refusals import as_refusal, error_body

MAX_RESULT_CHARACTERS = 200_000
_VERSION = version("sluicegate")

log = logging.getLogger(__name__)


async def serve(scope: Scope, receive: Receive, send: Send) -> None:
    """There are no sessions: each request shows its key, so a revoked one has nothing left open."""
    server = _Agent(Request(scope, receive)).server()
    transport = StreamableHTTPSessionManager(
        server, stateless=True, json_response=True, max_request_body_size=MAX_JSON_BYTES
    )
    async with transport.run():
        await transport.handle_request(scope, receive, send)


class _Agent:
    """One request's caller. A model holds the credential, so even a person's is an agent's here."""

    def __init__(self, request: Request) -> None:
        context = context_of(request)
        door = Door.AGENT if context.caller.door == Door.PERSON else context.caller.door
        self._request = request
        self._context = replace(context, caller=replace(context.caller, door=door, through="mcp"))
        self._tools = {
            name: each for name, each in OPERATIONS.items() if each.admits(self._context.caller)
        }

    def server(self) -> Server[Any]:
        return Server(
            "sluicegate",
            version=_VERSION,
            instructions=render("mcp", may_write=self._context.caller.door == Door.AGENT),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )

    async def _list_tools(self, *_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_tool(each) for each in self._tools.values()])

    async def _call_tool(
        self, _: object, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            result = await self._perform(call.name, call.arguments or {})
        except Exception as error:
            refusal = as_refusal(error)
            if isinstance(refusal, InternalError):
                log.exception("The MCP tool %s hit a fault", call.name)
            # Text alone, since some clients hold even an error to the tool's output schema.
            return types.CallToolResult(content=[_text(error_body(refusal))], is_error=True)
        return types.CallToolResult(content=[_text(result)], structured_content=result)

    async def _perform(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        operation = OPERATIONS.get(name) or find_operation(self._tools, name)
        operation.admit(self._context.caller)
        work = operation.perform(self._context, operation.parse(arguments))
        result = (await unless_hung_up(self._request, work)).model_dump(mode="json")
        if isinstance(operation, Change):
            return result
        # A read can wait for an hour, and the key may have been revoked in that time.
        await self._request.app.state.doorkeeper.caller(self._request)
        return _bounded(result)


class _NothingRequired(GenerateJsonSchema):
    """Clients hold a result to its schema, and one about restricted data has fields withheld."""

    def field_is_required(self, field: object, total: bool) -> bool:
        return False


@cache
def _tool(operation: Operation) -> types.Tool:
    return types.Tool(
        name=operation.name,
        description=operation.description,
        input_schema=operation.arguments.model_json_schema(),
        output_schema=operation.result.model_json_schema(
            mode="serialization", schema_generator=_NothingRequired
        ),
        annotations=_annotations(operation),
    )


def _annotations(operation: Operation) -> types.ToolAnnotations:
    """A change counts as destructive and unsafe to repeat, unless its verb says otherwise:
    `create` refuses a name that is taken, and `set` states the outcome."""
    reads, verb = not isinstance(operation, Change), operation.name.partition("_")[0]
    return types.ToolAnnotations(
        read_only_hint=reads,
        destructive_hint=not reads and verb != "create",
        idempotent_hint=reads or verb in ("create", "set"),
        open_world_hint=False,  # only people can name a host or a folder
    )


def _bounded(result: dict[str, Any]) -> dict[str, Any]:
    """A table loses whole rows from its end, and says so. Nothing else can be cut honestly."""
    limit = MAX_RESULT_CHARACTERS
    shown = fitted(result, limit, limit, limit) if "truncated" in result else result
    if len(as_json(shown)) > limit or (result.get("rows") and not shown["rows"]):
        raise LimitExceeded(
            f"A tool's result may hold up to {limit:,} characters.",
            hint="Ask for less: fewer columns, a part of long text, a filter or a lower limit.",
        )
    return shown


def _text(value: dict[str, Any]) -> types.TextContent:
    return types.TextContent(text=as_json(value))
