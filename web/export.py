"""`GET /export/<dataset>.<format>`."""

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError
from starlette.types import Receive, Scope, Send

from core.errors import InvalidArguments, Refusal
from core.exports.download import Format, Options, find_export
from core.sql.errors import Cancelled
from core.sql.sandbox import in_thread
from core.workspace import Workspace
from web.api import context_of
from web.hang_up import unless_hung_up
from web.paths import EXPORTS

MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
MAX_OPEN = 32  # each holds a file on disk until it has been read
MAX_STALL_SECONDS = 300.0
_WRITTEN_AT_ONCE = 2  # fewer than the slots that exports share with runs
_CHUNK_BYTES = 2**18

router = APIRouter()


class TooManyExports(Refusal):
    """Too many exports are under way. Try again when one has finished."""

    status = 429


class Exports:
    """The exports under way on one server."""

    def __init__(self) -> None:
        self.writing = asyncio.Semaphore(_WRITTEN_AT_ONCE)
        self._open = 0

    @contextmanager
    def admitted(self) -> Iterator[None]:
        if self._open >= MAX_OPEN:
            raise TooManyExports
        self._open += 1
        try:
            yield
        finally:
            self._open -= 1


@router.api_route(EXPORTS + "{file}", methods=["GET", "HEAD"])
async def export(request: Request, file: str) -> Response:
    name, _, extension = file.partition(".")
    try:
        options = Options.model_validate(
            {**request.query_params, "name": name, "format": extension.lower()}
        )
    except ValidationError as error:
        raise InvalidArguments.explaining(error) from error
    found = await in_thread(find_export, context_of(request), options)
    stem = options.name if options.version is None else f"{options.name}_v{options.version}"
    headers = file_headers(stem, options.format)
    if fingerprint := found.fingerprint:
        headers["etag"] = f'W/"{fingerprint}"'
        if f'"{fingerprint}"' in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers={"etag": headers["etag"]})
    return Download(found.write, headers)


def file_headers(stem: str, kind: Format) -> dict[str, str]:
    disposition = f'attachment; filename="{stem}.{kind}"'
    return {"content-type": MEDIA_TYPES[kind], "content-disposition": disposition}


class Download(Response):
    def __init__(
        self, write: Callable[[Workspace], tuple[bytes, BinaryIO]], headers: dict[str, str]
    ) -> None:
        super().__init__(headers=headers)
        del self.headers["content-length"]  # not known until the file is written
        self._write_file = write

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if request.method == "HEAD":
            return await super().__call__(scope, receive, send)
        exports: Exports = request.app.state.exports
        with exports.admitted():
            start, rest = await unless_hung_up(request, self._write(request, exports))
            # The length was sent, so a client can tell that a download which ends early is cut.
            with rest, suppress(Cancelled, TimeoutError):
                await unless_hung_up(request, self._send(send, start, rest))
        return None

    async def _write(self, request: Request, exports: Exports) -> tuple[bytes, BinaryIO]:
        async with exports.writing:
            return await in_thread(self._write_file, request.app.state.workspace)

    async def _send(self, send: Send, chunk: bytes, rest: BinaryIO) -> None:
        self.headers["content-length"] = str(len(chunk) + os.fstat(rest.fileno()).st_size)
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        while True:
            following = await asyncio.to_thread(rest.read, _CHUNK_BYTES)
            async with asyncio.timeout(MAX_STALL_SECONDS):
                await send(
                    {"type": "http.response.body", "body": chunk, "more_body": bool(following)}
                )
            if not (chunk := following):
                return
