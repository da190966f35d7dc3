"""`POST /api/<operation>`, for every operation."""

import asyncio
import shutil
from collections.abc import AsyncGenerator
from pathlib import Path
from typing import Any

from fastapi import Request, Response
from python_multipart.exceptions import FormParserError
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from assistant.service import OPERATIONS
from core.datasets.upload import ReceivedFile
from core.errors import InvalidArguments, LimitExceeded
from core.operations.definition import Context, Operation
from core.operations.registry import find_operation
from core.sql.errors import Cancelled

MAX_JSON_BYTES = 10 * 10**6


def context_of(request: Request) -> Context:
    return Context(request.app.state.workspace, request.state.caller)


def takes_file(operation: Operation) -> bool:
    return "file" in operation.arguments.model_fields


async def call(request: Request) -> Response:
    operation = find_operation(OPERATIONS, request.path_params["name"])
    context = context_of(request)
    operation.admit(context.caller)
    if takes_file(operation):
        with context.workspace.store.draft() as path:
            limit = context.workspace.settings.upload_mb * 10**6
            fields = await _receive_form(request, path, limit)
            return await _perform(request, operation, fields)
    body = b"".join([chunk async for chunk in _body(request, MAX_JSON_BYTES)])
    return await _perform(request, operation, body)


async def _perform(
    request: Request, operation: Operation, arguments: bytes | dict[str, Any]
) -> Response:
    """A client that hangs up takes its query with it, so that it holds no slot."""
    work = asyncio.create_task(operation.perform(context_of(request), operation.parse(arguments)))
    hang_up = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([work, hang_up], return_when=asyncio.FIRST_COMPLETED)
        if not work.done():
            raise Cancelled
        return Response(work.result().model_dump_json(), media_type="application/json")
    finally:
        work.cancel()
        hang_up.cancel()


async def _body(request: Request, limit: int) -> AsyncGenerator[bytes]:
    too_large = LimitExceeded(f"This request may have up to {limit // 10**6:,} MB.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    received = 0
    async for chunk in request.stream():
        received += len(chunk)
        if received > limit:
            raise too_large
        yield chunk


async def _receive_form(request: Request, path: Path, limit: int) -> dict[str, Any]:
    """The form's fields, with its file saved at `path`. The file's own name is never used."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise InvalidArguments("Send a multipart form, with the file in the field `file`.")
    try:
        form = await MultiPartParser(request.headers, _body(request, limit), max_files=1).parse()
    except (MultiPartException, FormParserError) as error:
        raise InvalidArguments(f"The form is malformed: {error}") from error
    try:
        file = form.get("file")
        if not isinstance(file, UploadFile):
            raise InvalidArguments("The form has no whole file in the field `file`.")
        with path.open("wb") as saved:
            await asyncio.to_thread(shutil.copyfileobj, file.file, saved, 2**20)
        return {name: value for name, value in form.items() if value != ""} | {
            "file": ReceivedFile(path)
        }
    finally:
        await form.close()
