"""Pages read through operations, so a caller gets no more from them than from the API."""

import asyncio

from fastapi import Request, Response

from assistant.entries import Json
from assistant.service import OPERATIONS
from core.errors import Forbidden, Refusal
from web.api import context_of
from web.templating import page


async def read(request: Request, operation_name: str, /, **arguments: object) -> Json:
    """The result as the API gives it, so that pages and chat frames can share templates."""
    operation = OPERATIONS[operation_name]
    result = await operation.perform(context_of(request), operation.parse(arguments))
    found = result.model_dump(mode="json")
    if "withheld" in found:
        raise Forbidden("A key cannot open a page of restricted data.")
    return found


async def attempt(request: Request, operation_name: str, /, **arguments: object) -> Json:
    """`found` or `problem`, for a part whose refusal must not take the page with it."""
    try:
        return {"found": await read(request, operation_name, **arguments), "problem": None}
    except Refusal as refusal:
        return {"found": None, "problem": refusal.problem.model_dump()}


def filled_in(request: Request, *names: str) -> dict[str, str]:
    """Values from the address, for an operation to check."""
    return {name: value for name in names if (value := request.query_params.get(name))}


def origin_of(request: Request) -> str:
    return str(request.base_url).rstrip("/")


async def draw(template: str, **values: object) -> Response:
    """A long history takes long enough to draw that it must not hold up the event loop."""
    return await asyncio.to_thread(page, template, 200, **values)
