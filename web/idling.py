"""uvicorn wakes ten times a second, to see whether it should exit and to set the `Date` header.
This server sleeps until something happens."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import formatdate
from functools import lru_cache, partial

import uvicorn
from uvicorn.server import ServerState

Headers = list[tuple[bytes, bytes]]


class QuietServer(uvicorn.Server):
    _wake: Callable[[], object] | None = None

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.server_state = _DatedOnDemand()

    @property
    def should_exit(self) -> bool:
        return self._should_exit

    @should_exit.setter
    def should_exit(self, wanted: bool) -> None:
        """From any thread, or from a signal's handler."""
        self._should_exit = wanted
        if wanted and self._wake:
            with suppress(RuntimeError):  # the loop has already closed
                self._wake()

    async def main_loop(self) -> None:
        exiting = asyncio.Event()
        self._wake = partial(asyncio.get_running_loop().call_soon_threadsafe, exiting.set)
        if not self.should_exit:
            await exiting.wait()


class _DatedOnDemand(ServerState):
    @property
    def default_headers(self) -> Headers:
        return _date_header(int(time.time()))

    @default_headers.setter
    def default_headers(self, _: Headers) -> None:
        """uvicorn's own are not kept."""


@lru_cache(maxsize=1)
def _date_header(second: int) -> Headers:
    return [(b"date", formatdate(second, usegmt=True).encode())]
