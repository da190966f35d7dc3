"""The chat socket. It only carries frames: the conversation goes on without it."""

import asyncio
import logging
from contextlib import suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from assistant.chat import Chat
from assistant.conversation import Listener
from assistant.entries import Json
from assistant.frames import error_frame, parse_request
from core.errors import InternalError, Refusal
from web.chat_html import ChatRenderer
from web.monitoring import CHAT_SOCKETS
from web.refusals import refusal_response

MAX_FRAME_BYTES = 2**21
MAX_UNREAD_FRAMES = 50_000

router = APIRouter()
log = logging.getLogger(__name__)


@router.websocket("/ws/chat/{conversation_id}")
async def chat_socket(socket: WebSocket, conversation_id: str, html: bool = False) -> None:
    """With `?html=true`, frames also carry the markup that the page shows for them."""
    outbox: asyncio.Queue[Json] = asyncio.Queue()
    sender: asyncio.Task[None] | None = None

    def deliver(frame: Json) -> None:
        if sender and outbox.qsize() > MAX_UNREAD_FRAMES:
            sender.cancel()  # it can connect again, and is then sent everything
        else:
            outbox.put_nowait(frame)

    try:
        async with socket.app.state.assistant.join(
            socket.state.caller, conversation_id, deliver
        ) as chat:
            await socket.accept()
            sender = asyncio.create_task(_send(socket, outbox, ChatRenderer() if html else None))
            try:
                with CHAT_SOCKETS.track_inprogress():
                    await _receive(socket, chat, deliver)
            finally:
                sender.cancel()
    except Refusal as refusal:
        await socket.send_denial_response(refusal_response(socket, refusal))


async def _receive(socket: WebSocket, chat: Chat, deliver: Listener) -> None:
    while (received := await socket.receive())["type"] == "websocket.receive":
        try:
            await socket.app.state.doorkeeper.caller(socket)  # the person may have signed out
            await chat.handle(
                parse_request(received.get("text") or received.get("bytes") or ""), deliver
            )
        except Refusal as refusal:
            deliver(error_frame(refusal.problem))
        except Exception:
            log.exception("A chat frame hit a fault")
            deliver(error_frame(InternalError().problem))


async def _send(
    socket: WebSocket, outbox: asyncio.Queue[Json], renderer: ChatRenderer | None
) -> None:
    """Frames go in batches, so that the page's text is drawn once however fast it streams."""
    try:
        while True:
            batch = [await outbox.get(), *(outbox.get_nowait() for _ in range(outbox.qsize()))]
            for frame in await asyncio.to_thread(renderer.render, batch) if renderer else batch:
                await socket.send_json(frame)
    except (WebSocketDisconnect, RuntimeError):
        pass
    finally:
        with suppress(WebSocketDisconnect, RuntimeError):
            await socket.close()
