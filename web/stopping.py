"""Stopping in good order: requests and runs under way share one short time to finish."""

import asyncio
import logging
import signal
import socket
from types import FrameType

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn import Config
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.exceptions import InvalidState

from core.background import Work
from core.errors import Refusal
from core.monitoring.logs import log_event
from web.idling import QuietServer
from web.refusals import refusal_response


class ServerStopping(Refusal):
    """The server stopped before it had an answer. A change may or may not have been made."""

    status = 503


class GracefulServer(QuietServer):
    def __init__(self, config: Config, work: Work) -> None:
        super().__init__(config)
        self._work, self._seconds_for_runs = work, 0

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if sig == signal.SIGTERM:  # whoever presses Ctrl-C is not kept waiting for runs
            self._seconds_for_runs = self.config.timeout_graceful_shutdown or 0
        super().handle_exit(sig, frame)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._work.wind_down(self._seconds_for_runs)
        log_event("server_stopping", {})
        await super().shutdown(sockets)


class StoppableSocket(WebSocketsSansIOProtocol):
    def shutdown(self) -> None:
        """uvicorn's raises if the client has just begun to close, which would end the stopping."""
        try:
            super().shutdown()
        except InvalidState:
            self.transport.abort()


def answering_when_cut_off(app: ASGIApp) -> ASGIApp:
    """uvicorn cancels a request only when that time is up, and would call it a fault."""

    async def answering(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        has_begun = False

        async def noting(message: Message) -> None:
            nonlocal has_begun
            has_begun = True
            await send(message)

        try:
            return await app(scope, receive, noting)
        except asyncio.CancelledError:
            log_event("request_cut_off", {}, logging.WARNING)
            if not has_begun:
                await refusal_response(HTTPConnection(scope), ServerStopping())(
                    scope, receive, send
                )

    return answering
