"""Closing a socket as soon as the session or key that opened it has ended."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from sqlalchemy.exc import OperationalError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from core.accounts.credentials import Unauthenticated
from core.events import Event, Events, Topic

SIGNED_OUT = 4401
_LOOK_AGAIN_SECONDS = 15  # nothing announces an expiry, or what another process did


def while_signed_in(
    app: ASGIApp, events: Events, check: Callable[[], Awaitable[object]]
) -> ASGIApp:
    async def watched(scope: Scope, receive: Receive, send: Send) -> None:
        accepted = asyncio.Event()

        async def noting_acceptance(message: Message) -> None:
            await send(message)
            if message["type"] == "websocket.accept":
                accepted.set()

        async def close_when_ended() -> None:
            with events.signal(Event(Topic.CREDENTIALS_ENDED)) as ended:
                await accepted.wait()
                with suppress(Unauthenticated):
                    while True:
                        with suppress(TimeoutError):
                            await asyncio.wait_for(ended.wait(), _LOOK_AGAIN_SECONDS)
                        ended.clear()
                        with suppress(OperationalError):  # it is looked at again
                            await check()
            with suppress(OSError, RuntimeError):  # it has closed already
                await send({"type": "websocket.close", "code": SIGNED_OUT, "reason": "Signed out"})

        watcher = asyncio.create_task(close_when_ended())
        try:
            await app(scope, receive, noting_acceptance)
        finally:
            watcher.cancel()

    return watched
