"""The chat socket. It only carries frames: the conversation goes on without it."""

import asyncio
import logging
from contextlib import suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from sqlalchemy.exc import OperationalError

from assistant.chat import Chat
from assistant.conversation import Listener
from assistant.entries import Json
from assistant.frames import Request, error_frame, parse_request
from core.catalog.database import CatalogUnavailable
from core.errors import Refusal
from core.outages import refusal_of
from core.sql.errors import StorageUnavailable
from web.chat_html import ChatRenderer
from web.monitoring import CHAT_SOCKETS
from web.refusals import refusal_response

MAX_FRAME_BYTES = 2**21
MAX_UNREAD_CHARACTERS = 10**7
_CHARACTERS_PER_FRAME = 200

router = APIRouter()
log = logging.getLogger(__name__)


@router.websocket("/ws/chat/{conversation_id}")
async def chat_socket(socket: WebSocket, conversation_id: str, html: bool = False) -> None:
    """With `?html=true`, frames also carry the markup that the page shows for them."""
    outbox = _Outbox()
    try:
        async with socket.app.state.assistant.join(
            socket.state.caller, conversation_id, outbox.deliver
        ) as chat:
            await socket.accept()
            sender = outbox.start(socket, ChatRenderer() if html else None)
            try:
                with CHAT_SOCKETS.track_inprogress():
                    await _receive(socket, chat, outbox.deliver)
            finally:
                sender.cancel()
    except (Refusal, OperationalError) as error:
        await socket.send_denial_response(refusal_response(socket, refusal_of(error)))


async def _receive(socket: WebSocket, chat: Chat, deliver: Listener) -> None:
    while (received := await socket.receive())["type"] == "websocket.receive":
        request = None
        try:
            request = parse_request(received.get("text") or received.get("bytes") or "")
            await socket.app.state.doorkeeper.caller(socket)  # the person may have signed out
            await chat.handle(request, deliver)
        except Exception as error:
            if not isinstance(error, Refusal | OperationalError):
                log.exception("A chat frame hit a fault")
            deliver(_refusal_frame(refusal_of(error), request))


def _refusal_frame(refusal: Refusal, request: Request | None) -> Json:
    """After an outage the request can be made again, so the frame says which it was."""
    frame = error_frame(refusal.problem)
    if request and isinstance(refusal, CatalogUnavailable | StorageUnavailable):
        frame |= {"request": request.type} | request.model_dump(include={"proposal_id"})
    return frame


class _Outbox:
    """Nothing waits for a client. One that falls far behind is cut off, and may connect again."""

    def __init__(self) -> None:
        self._frames: list[Json] = []
        self._characters = 0
        self._filled = asyncio.Event()
        self._sender: asyncio.Task[None] | None = None

    def deliver(self, frame: Json) -> None:
        if self._sender:  # what came before is the conversation so far, which may be of any length
            if self._characters > MAX_UNREAD_CHARACTERS:
                return
            self._characters += _CHARACTERS_PER_FRAME
            self._characters += sum(len(each) for each in frame.values() if isinstance(each, str))
            if self._characters > MAX_UNREAD_CHARACTERS:
                self._frames.clear()
                self._sender.cancel()
                return
        self._frames.append(frame)
        self._filled.set()

    def start(self, socket: WebSocket, renderer: ChatRenderer | None) -> asyncio.Task[None]:
        self._sender = asyncio.create_task(self._send(socket, renderer))
        return self._sender

    async def _send(self, socket: WebSocket, renderer: ChatRenderer | None) -> None:
        """Frames go in batches, so that the page's text is drawn once however fast it streams."""
        try:
            while await self._filled.wait():
                self._filled.clear()
                batch, self._frames, self._characters = self._frames, [], 0
                for frame in await asyncio.to_thread(renderer.render, batch) if renderer else batch:
                    await socket.send_json(frame)
        except (WebSocketDisconnect, RuntimeError):
            pass
        finally:
            with suppress(WebSocketDisconnect, RuntimeError):
                await socket.close()
