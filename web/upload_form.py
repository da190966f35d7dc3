"""Receives a multipart form, writing its file to disk as it arrives."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, BinaryIO

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from core.datasets.upload import ReceivedFile
from core.errors import InvalidArguments, LimitExceeded

_BATCH_BYTES = 2 * 2**20
_MAX_FIELDS = 100
_MAX_FIELD_BYTES = 10**6


async def receive_form(content_type: str, body: AsyncIterator[bytes], path: Path) -> dict[str, Any]:
    """The form's fields, with its file saved at `path`."""
    kind, options = parse_options_header(content_type)
    if kind.lower() != b"multipart/form-data" or not options.get(b"boundary"):
        raise InvalidArguments("Send a multipart form, with the file in the field `file`.")
    try:
        with path.open("wb") as file:
            form = _Form(options[b"boundary"], file)
            await _feed(form, body)
        fields = {name: value.decode() for name, value in form.fields.items() if value}
    except (FormParserError, UnicodeDecodeError) as error:
        raise InvalidArguments(f"The form is malformed: {error}") from error
    if form.file_name is None or not form.is_whole:
        raise InvalidArguments("The form has no whole file in the field `file`.")
    return fields | {"file": ReceivedFile(path, form.file_name)}


async def _feed(form: "_Form", body: AsyncIterator[bytes]) -> None:
    """A thread parses and writes one batch while the next one arrives."""
    batch: list[bytes] = []
    size = 0
    writing: asyncio.Future[None] | None = None
    try:
        async for chunk in body:
            batch.append(chunk)
            if (size := size + len(chunk)) >= _BATCH_BYTES:
                if writing:
                    await writing
                writing = asyncio.get_running_loop().run_in_executor(None, form.take, batch)
                batch, size = [], 0
    finally:
        if writing:
            await writing
    await asyncio.to_thread(form.take, batch)


class _Form:
    def __init__(self, boundary: bytes, file: BinaryIO) -> None:
        self.fields: dict[str, bytearray] = {}
        self.file_name: str | None = None
        self.is_whole = False
        self._file = file
        self._parts = 0
        self._header, self._value = bytearray(), bytearray()
        self._disposition: dict[bytes, bytes] = {}
        self._field: bytearray | None = None  # None while the part is the file
        self._parser = MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_part,
                "on_part_data": self._add_to_part,
                "on_end": lambda: setattr(self, "is_whole", True),
            },
        )

    def take(self, chunks: list[bytes]) -> None:
        self._parser.write(b"".join(chunks))

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            _, self._disposition = parse_options_header(bytes(self._value))
        self._header.clear()
        self._value.clear()

    def _begin_part(self) -> None:
        disposition, self._disposition = self._disposition, {}
        name = disposition.get(b"name", b"").decode()
        self._parts += 1
        if self._parts > _MAX_FIELDS:
            raise LimitExceeded(f"A form may have {_MAX_FIELDS} fields.")
        if b"filename" not in disposition:
            self._field = self.fields[name] = bytearray()
        elif name == "file" and self.file_name is None:
            self._field, self.file_name = None, disposition[b"filename"].decode(errors="replace")
        else:
            raise InvalidArguments("Send one file, in the field `file`.")

    def _add_to_part(self, data: bytes, start: int, end: int) -> None:
        piece = memoryview(data)[start:end]
        if self._field is None:
            self._file.write(piece)
        elif len(self._field) + len(piece) > _MAX_FIELD_BYTES:
            raise LimitExceeded(f"A form's field may have {_MAX_FIELD_BYTES:,} bytes.")
        else:
            self._field.extend(piece)
