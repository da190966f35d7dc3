"""MCP's Streamable HTTP at `/mcp`."""

import asyncio
from functools import cache

from fastapi import APIRouter
from starlette.types import ASGIApp, Receive, Scope, Send

from web.paths import MCP

router = APIRouter()


@cache
def _load() -> ASGIApp:
    """The SDK takes over half a second to import, so the first client pays, and not each start."""
    from web.mcp_tools import serve

    return serve


class _Endpoint:
    """A class, because the router would take a function for a request handler."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        serve = await asyncio.to_thread(_load)
        await serve(scope, receive, send)


router.add_route(MCP, _Endpoint(), methods=["POST"])  # type: ignore[arg-type]
