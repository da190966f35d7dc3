"""MCP over stdio: each request is passed on to a running server, which decides everything."""

from typing import Any

import httpx2
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

_TIMEOUT = httpx2.Timeout(10, read=None)  # a tool waits for as long as its caller asked


async def relay(url: str, key: str) -> None:
    """Serves until stdin closes. A call fails while the server is down, and the next may work."""
    async with httpx2.AsyncClient(
        headers={"Authorization": f"Bearer {key}"}, timeout=_TIMEOUT
    ) as http:
        transport = streamable_http_client(
            f"{url.rstrip('/')}/mcp", http_client=http, keep_open_on_network_error=True
        )
        async with (
            Client(transport, cache=None, validate_tool_results=False) as upstream,
            stdio_server() as (incoming, outgoing),
        ):
            server = _mirror(upstream)
            await server.run(incoming, outgoing, server.create_initialization_options())


def _mirror(upstream: Client) -> Server[Any]:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return await upstream.list_tools()

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        return await upstream.call_tool(call.name, call.arguments)

    return Server(
        "sluicegate",
        version=upstream.server_info.version if upstream.server_info else "",
        instructions=upstream.instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
