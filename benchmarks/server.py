"""A Sluicegate server with default settings in its own process, and one keep-alive client."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import httpx
from websockets.sync.client import ClientConnection, connect

from benchmarks.environments import plain_environment
from benchmarks.trial import BenchmarkFailed

_PATIENCE_SECONDS = 1800
# Shorter than the server's, so that a request never meets a closing connection.
_KEEP_ALIVE_SECONDS = 4


class Api:
    def __init__(self, http: httpx.Client, process_id: int) -> None:
        self._http, self._process_id = http, process_id
        self._signed = {"Authorization": http.headers["Authorization"]}
        self.address = (http.base_url.host, http.base_url.port or 80)
        self._line, self._used_at = HTTPConnection(*self.address, _PATIENCE_SECONDS), 0.0

    @property
    def sign_in_link(self) -> str:
        key = self._signed["Authorization"].removeprefix("Bearer ")
        return str(self._http.base_url.join(f"/login?token={key}"))

    def call(self, operation: str, /, **arguments: Any) -> Any:
        """Not by httpx, whose own work would be half of a small call's time."""
        if time.monotonic() > self._used_at + _KEEP_ALIVE_SECONDS:
            self._line.close()  # the next request opens it again
        headers = self._signed | {"Content-Type": "application/json"}
        self._line.request("POST", f"/api/{operation}", json.dumps(arguments).encode(), headers)
        response = self._line.getresponse()
        body, self._used_at = response.read(), time.monotonic()
        return _result(operation, response.status, body)

    def close(self) -> None:
        self._line.close()

    def call_tool(self, tool: str, /, **arguments: Any) -> Any:
        """An operation through MCP."""
        call = {"method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        response = self._http.post("/mcp", json={"jsonrpc": "2.0", "id": 1, **call})
        result = _result(tool, response.status_code, response.content)["result"]
        if result.get("isError"):
            raise BenchmarkFailed(f"{tool} gave {result['content']}")
        return result["structuredContent"]

    def page(self, path: str) -> str:
        return self._http.get(path).raise_for_status().text

    def download(self, path: str, to: Path) -> None:
        with closing(HTTPConnection(*self.address)) as connection, to.open("wb") as file:
            connection.request("GET", path, headers=self._signed)
            shutil.copyfileobj(connection.getresponse(), file, 2**20)

    def rows(self, sql: str) -> Any:
        return self.call("query", sql=sql)["rows"]

    def version(self, dataset: str) -> int:
        return int(self.call("get_dataset", name=dataset)["version"])

    def upload(self, path: Path, **fields: str) -> Any:
        """The kernel sends the file, so that the client takes no processor from the server."""
        boundary = secrets.token_hex(16)
        part = f"--{boundary}\r\nContent-Disposition: form-data; name="
        head = "".join(f'{part}"{name}"\r\n\r\n{value}\r\n' for name, value in fields.items())
        opening = f'{head}{part}"file"; filename="{path.name}"\r\n\r\n'.encode()
        ending = f"\r\n--{boundary}--\r\n".encode()
        headers = self._signed | {
            "Content-Type": f"multipart/form-data; boundary={boundary}",
            "Content-Length": str(len(opening) + path.stat().st_size + len(ending)),
        }
        with closing(HTTPConnection(*self.address)) as connection, path.open("rb") as file:
            connection.request("POST", "/api/upload", opening, headers)
            connection.sock.sendfile(file)
            connection.send(ending)
            response = connection.getresponse()
            return _result("upload", response.status, response.read())

    @contextmanager
    def chat(self, conversation: str | None = None) -> Iterator["Chat"]:
        host, port = self.address
        conversation = conversation or self.call("create_conversation")["id"]
        url = f"ws://{host}:{port}/ws/chat/{conversation}?html=true"
        with connect(url, additional_headers=self._signed, proxy=None, max_size=None) as socket:
            chat = Chat(socket, conversation)
            chat.until("ready")
            yield chat

    def peak_memory_bytes(self) -> int:
        """The most that the server has had resident since it started. Only Linux tells."""
        status = Path(f"/proc/{self._process_id}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024

    def processor_seconds(self) -> float:
        """What the server's threads have used since it started, in user and in kernel mode."""
        fields = Path(f"/proc/{self._process_id}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def add_pipeline(self, dataset: str, sql: str, sources: list[str]) -> None:
        """Returns once its first run has written the dataset."""
        self.call(
            "create_pipeline",
            name=f"build_{dataset}",
            sources=[{"dataset": source} for source in sources],
            stages=[{"name": "result", "sql": sql}],
            destination={"dataset": dataset},
        )
        self.wait(self.call("deploy_pipeline", name=f"build_{dataset}")["run_id"])

    def wait(self, run_id: int) -> None:
        run = self.call("get_run", id=run_id, wait_seconds=_PATIENCE_SECONDS)
        if run["state"] not in ("Completed", "Succeeded"):
            raise BenchmarkFailed(f"A run did not complete: {run}")


class Chat:
    """The chat socket, whose frames come with their markup, as they do for the page."""

    def __init__(self, socket: ClientConnection, conversation: str) -> None:
        self._socket, self.id = socket, conversation

    def send(self, kind: str, **fields: str) -> None:
        self._socket.send(json.dumps({"type": kind, **fields}))

    def until(self, kind: str) -> Any:
        while (frame := json.loads(self._socket.recv(_PATIENCE_SECONDS)))["type"] != kind:
            if frame["type"] == "error" or frame.get("error"):
                raise BenchmarkFailed(f"The chat answered {frame}")
        return frame


@contextmanager
def serving(data: Path) -> Iterator[Api]:
    key = secrets.token_urlsafe(32)
    with subprocess.Popen(
        [sys.executable, "-m", "cli", "serve", "--data", data, "--host=127.0.0.1", "--port=0"],
        env=plain_environment() | {"SLUICEGATE_ADMIN_KEY": key},
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            with httpx.Client(
                headers={"Authorization": f"Bearer {key}"},
                timeout=_PATIENCE_SECONDS,
                limits=httpx.Limits(max_connections=1, keepalive_expiry=_KEEP_ALIVE_SECONDS),
                trust_env=False,
            ) as http:
                http.base_url = _address(server)
                http.get("/healthz").raise_for_status()
                with closing(Api(http, server.pid)) as api:
                    yield api
        finally:
            server.terminate()


def _address(server: subprocess.Popen[str]) -> str:
    for line in server.stdout or ():
        if found := re.search(r"http://127\.0\.0\.1:\d+", line):
            return found[0]
    raise BenchmarkFailed("The server did not start.")


def _result(operation: str, status: int, body: bytes) -> Any:
    if not httpx.codes.is_success(status):
        raise BenchmarkFailed(f"{operation} gave {status}: {body.decode()}")
    return json.loads(body)
