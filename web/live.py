"""The socket that tells an open page to refresh its work area. It carries no data."""

import asyncio
from contextlib import suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from core.events import Event, Topic

_GATHER_SECONDS = 0.1  # one action is often several commits
_REST_SECONDS = 0.4

router = APIRouter()


@router.websocket("/ws/changes")
async def changes(socket: WebSocket) -> None:
    with socket.app.state.workspace.events.signal(Event(Topic.WORKSPACE_CHANGED)) as changed:
        await socket.accept()
        teller = asyncio.create_task(_tell(socket, changed))
        try:
            while (await socket.receive())["type"] == "websocket.receive":
                pass
        finally:
            teller.cancel()


async def _tell(socket: WebSocket, changed: asyncio.Event) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):
        while await changed.wait():
            await asyncio.sleep(_GATHER_SECONDS)
            changed.clear()
            await socket.send_text("changed")
            await asyncio.sleep(_REST_SECONDS)
