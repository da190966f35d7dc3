"""A client that hangs up takes its work with it, so that the work holds no slot."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from starlette.requests import Request

from core.sql.errors import Cancelled

T = TypeVar("T")


async def unless_hung_up(request: Request, awaitable: Awaitable[T]) -> T:
    """Whatever of the request's body has not been read yet is dropped."""
    work, hang_up = asyncio.ensure_future(awaitable), asyncio.create_task(_hang_up(request))
    try:
        await asyncio.wait([work, hang_up], return_when=asyncio.FIRST_COMPLETED)
        if not work.done():
            raise Cancelled
        return work.result()
    finally:
        work.cancel()
        hang_up.cancel()


async def _hang_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
