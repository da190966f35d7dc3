"""Running the server."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import uvicorn

from assistant.tour.shop import load_shop
from core.accounts.credentials import admin, new_link
from core.background import working
from core.engine import open_workspace
from core.errors import Refusal
from core.operations.definition import Context
from core.settings import EngineSettings
from core.workspace import Workspace
from web.app import create_app
from web.chat_socket import MAX_FRAME_BYTES
from web.settings import WebSettings
from web.stopping import GracefulServer, StoppableSocket, answering_when_cut_off


class AddressUnavailable(Refusal):
    """The server cannot listen on that host and port."""


@dataclass(frozen=True)
class Server:
    workspace: Workspace
    url: str
    sign_in_link: str
    uvicorn: uvicorn.Server
    listener: socket.socket

    def run(self) -> None:
        """Serves until the process is interrupted, or `uvicorn.should_exit` is set."""
        self.uvicorn.run([self.listener])


@contextmanager
def open_server(
    engine: EngineSettings, web: WebSettings, host: str, port: int, *, demo: bool = False
) -> Iterator[Server]:
    with (
        open_workspace(engine) as workspace,
        _listen(host, port) as listener,
        working(workspace) as work,
    ):
        person = admin(workspace.catalog)
        if demo:
            load_shop(Context(workspace, person))
        named = web.model_copy(update={"allowed_hosts": f"{web.allowed_hosts},{host}"})
        config = uvicorn.Config(
            answering_when_cut_off(create_app(workspace, named, work)),
            log_config=None,
            log_level="warning",
            access_log=False,  # a sign-in link is a secret
            server_header=False,
            reset_contextvars=True,  # or a request could inherit the caller of the one before it
            ws=StoppableSocket,
            ws_max_size=MAX_FRAME_BYTES,
            timeout_graceful_shutdown=web.shutdown_seconds,
        )
        shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(
            host, f"[{host}]" if ":" in host else host
        )
        url = f"http://{shown}:{listener.getsockname()[1]}"
        link = f"{url}/login?token={new_link(workspace.catalog, person.user_id)}"
        yield Server(workspace, url, link, GracefulServer(config, work), listener)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise AddressUnavailable(
            f"Cannot listen on {host}:{port}: {error.strerror}.", hint="Choose another with --port."
        ) from error
    # asyncio does this only for sockets that it made. Without it, replies can stall for 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
