"""`POST /api/<operation>`, for every operation."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from fastapi import Request, Response
from pydantic import BaseModel

from assistant.service import OPERATIONS
from core.datasets.store import Store
from core.errors import LimitExceeded
from core.operations.definition import Context, Operation
from core.operations.registry import find_operation
from web.hang_up import unless_hung_up
from web.upload_form import receive_form

MAX_JSON_BYTES = 10 * 10**6


def context_of(request: Request) -> Context:
    return Context(request.app.state.workspace, request.state.caller)


def takes_file(operation: Operation) -> bool:
    return "file" in operation.arguments.model_fields


async def call(request: Request) -> Response:
    operation = find_operation(OPERATIONS, request.path_params["name"])
    result = await perform(request, operation)
    return Response(result.model_dump_json(), media_type="application/json")


async def perform(request: Request, operation: Operation) -> BaseModel:
    """With the request's body as its arguments."""
    context = context_of(request)
    operation.admit(context.caller)
    if takes_file(operation):
        with _draft(context.workspace.store) as path:
            limit = context.workspace.settings.upload_mb * 10**6
            content_type = request.headers.get("content-type", "")
            fields = await receive_form(content_type, limited_body(request, limit), path)
            return await _perform(request, operation, fields)
    body = b"".join([chunk async for chunk in limited_body(request, MAX_JSON_BYTES)])
    return await _perform(request, operation, body)


@contextmanager
def _draft(store: Store) -> Iterator[Path]:
    """Removing a large file takes time, which neither the reply nor the event loop waits for."""
    removal = ExitStack()
    try:
        yield removal.enter_context(store.draft())
    finally:
        asyncio.get_running_loop().run_in_executor(None, removal.close)


async def _perform(
    request: Request, operation: Operation, arguments: bytes | dict[str, Any]
) -> BaseModel:
    work = operation.perform(context_of(request), operation.parse(arguments))
    return await unless_hung_up(request, work)


async def limited_body(request: Request, limit: int) -> AsyncGenerator[bytes]:
    too_large = LimitExceeded(f"This request may have up to {limit // 10**6:,} MB.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    received = 0
    async for chunk in request.stream():
        received += len(chunk)
        if received > limit:
            raise too_large
        yield chunk
