"""Sends a file as a multipart form, piece by piece, so that its size does not matter."""

import os
import stat
from collections.abc import Iterator, Mapping
from typing import BinaryIO

from cli.client.errors import Json, Refused
from cli.client.output import one_line
from cli.client.progress import Progress
from cli.client.server import Server

_PIECE_BYTES = 2**20
# As browsers write them, since a name must not end its own header.
_ESCAPES = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A", "\\": "%5C"})


def send_file(server: Server, file: BinaryIO, name: str, fields: Mapping[str, str]) -> Json:
    boundary = os.urandom(16).hex()
    part = f"--{boundary}\r\nContent-Disposition: form-data; name="
    head = "".join(f'{part}"{field}"\r\n\r\n{value}\r\n' for field, value in fields.items())
    head += f'{part}"file"; filename="{name.translate(_ESCAPES)}"\r\n\r\n'
    opening, closing = head.encode(errors="replace"), f"\r\n--{boundary}--\r\n".encode()
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    if (size := _size(file)) is not None:  # so that the server can refuse one too large at once
        headers["Content-Length"] = str(len(opening) + size + len(closing))

    def body(progress: Progress) -> Iterator[bytes]:
        yield opening
        sent = 0
        while piece := _next_piece(file, name):
            if (sent := sent + len(piece)) > (sent if size is None else size):
                break
            yield piece
            progress.advance(len(piece))
        if size not in (None, sent):
            raise Refused(
                "FILE_UNUSABLE", f"`{name}` changed while it was sent. Nothing was loaded."
            )
        yield closing
        progress.now_waiting(f"Loading {one_line(name)}")

    with Progress(f"Sending {one_line(name)}", size) as progress:
        return server.request("POST", "/api/upload", body(progress), headers)


def _size(file: BinaryIO) -> int | None:
    """None for a pipe."""
    try:
        status = os.fstat(file.fileno())
    except OSError:
        return None
    return status.st_size - file.tell() if stat.S_ISREG(status.st_mode) else None


def _next_piece(file: BinaryIO, name: str) -> bytes:
    try:
        return file.read(_PIECE_BYTES)
    except OSError as error:  # or it would pass for a fault of the connection
        raise Refused("FILE_UNUSABLE", f"`{name}` could not be read: {error}") from error
