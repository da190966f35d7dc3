"""The chat socket."""

import json
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from urllib.parse import quote, urlsplit

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from cli.client.errors import Json, Refused
from cli.client.server import CONNECT_SECONDS, Server


class Link:
    def __init__(self, connection: ClientConnection, conversation_id: str) -> None:
        self._connection, self._id = connection, conversation_id

    def send(self, kind: str, /, **fields: Any) -> None:
        with self._unless_broken():
            self._connection.send(json.dumps({"type": kind, **fields}, default=str))

    def receive(self, seconds: float | None = None) -> Json | None:
        """None when the time is up."""
        with self._unless_broken():
            try:
                frame: Json = json.loads(self._connection.recv(seconds))
            except TimeoutError:
                return None
        return frame

    @contextmanager
    def _unless_broken(self) -> Iterator[None]:
        try:
            yield
        except WebSocketException as error:
            hint = f"The conversation is kept: `sluicegate chat --resume {self._id}`."
            raise Refused("SERVER_UNREACHABLE", "The server has gone away.", hint) from error


@contextmanager
def open_link(server: Server, conversation_id: str) -> Iterator[Link]:
    url = urlsplit(server.url)
    address = f"ws{server.url.removeprefix('http')}/ws/chat/{quote(conversation_id, safe='')}"
    with ExitStack() as stack:
        try:
            # Given a socket, the library uses no proxy, and raises ValueError at a redirect.
            port = url.port or (443 if url.scheme == "https" else 80)
            own = stack.enter_context(
                socket.create_connection((url.hostname, port), CONNECT_SECONDS)
            )
            own.settimeout(None)
            headers = server.authorization()
            connection = stack.enter_context(
                connect(
                    address, sock=own, additional_headers=headers, max_size=None, max_queue=None
                )
            )
        except InvalidStatus as error:
            raise server.refusal(error.response.status_code, error.response.body) from error
        except ValueError as error:
            raise server.refusal(302, b"") from error
        except (OSError, WebSocketException) as error:
            raise server.unreachable(error) from error
        yield Link(connection, conversation_id)
