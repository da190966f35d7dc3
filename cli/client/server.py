"""Calls to the server.

`http.client` loads in a quarter of httpx's time. It also follows no redirect and uses no proxy,
so a credential goes to the server's own address and nowhere else.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any, BinaryIO
from urllib.parse import quote, urlsplit

from cli.client.errors import Json, Refused

Body = bytes | Iterable[bytes] | None

CONNECT_SECONDS = 10
_PIECE_BYTES = 2**20
SIGN_IN = (
    "Run `sluicegate login NAME`, or set SLUICEGATE_KEY. With no password yet, give the server's "
    "sign-in link to `sluicegate connect`."
)


def normal_address(text: str) -> str:
    """One spelling for each server, since credentials are saved under it."""
    with suppress(ValueError):
        url = urlsplit(text if "://" in text else f"http://{text}")
        is_plain = re.fullmatch(r"[!-~]+", text) and not re.search("[@?#]", text)
        if is_plain and url.scheme in ("http", "https") and url.hostname and url.port != 0:
            url.hostname.encode("idna")  # raises on what no resolver would take
            return f"{url.scheme}://{url.netloc.lower()}{url.path.rstrip('/')}"
    # Not quoted back, since it may be a sign-in link or hold a password.
    raise Refused(
        "INVALID_ADDRESS",
        "The server's address is not valid.",
        "Write it like http://127.0.0.1:8080, with no user name and nothing after a `?`.",
    )


@dataclass(frozen=True)
class Server:
    url: str
    key: str | None = field(default=None, repr=False)

    def call(self, operation: str, /, **arguments: Any) -> Json:
        return self.post(f"/api/{quote(operation, safe='')}", arguments)

    def post(self, path: str, arguments: Json) -> Json:
        body = json.dumps(arguments).encode()
        return self.request("POST", path, body, {"Content-Type": "application/json"})

    def request(
        self, method: str, path: str, body: Body = None, headers: Mapping[str, str] | None = None
    ) -> Json:
        """Waits for as long as the work takes. Hanging up, as Ctrl-C does, cancels a query."""
        with self._exchange(method, path, body, headers or {}) as response:
            answer = self._read(response)
        if response.status == 200:
            with suppress(ValueError):
                if isinstance(result := json.loads(answer), dict):
                    return result
        raise self.refusal(response.status, answer)

    def download(self, path: str, file: BinaryIO) -> None:
        with self._exchange("GET", path, None, {}) as response:
            if response.status != 200:
                raise self.refusal(response.status, self._read(response))
            while piece := self._read(response, _PIECE_BYTES):
                file.write(piece)
            if response.length:  # what its Content-Length promised, and never came
                raise self._lost()

    def redeem(self, link_token: str) -> str:
        """Spends a sign-in link. The session that a browser would get also works as a key."""
        with self._exchange("GET", f"/login?token={quote(link_token)}", None, {}) as response:
            answer = self._read(response)
        if cookie := re.match(r"sluicegate_\w+=([^;]+)", response.getheader("set-cookie", "")):
            return cookie[1]
        raise self.refusal(response.status, answer)

    @contextmanager
    def _exchange(
        self, method: str, path: str, body: Body, headers: Mapping[str, str]
    ) -> Iterator[HTTPResponse]:
        headers = {"Accept": "application/json", **self.authorization(), **headers}
        with closing(self._connect()) as connection:
            try:
                # A server that refuses a long body stops reading it, and its answer says why.
                with suppress(BrokenPipeError, ConnectionResetError):
                    connection.request(method, urlsplit(self.url).path + path, body, headers)
                response = connection.getresponse()
            except (OSError, HTTPException) as error:
                raise self._lost() from error
            with response:
                yield response

    def _read(self, response: HTTPResponse, at_most: int | None = None) -> bytes:
        try:
            return response.read(at_most)
        except (OSError, HTTPException) as error:
            raise self._lost() from error

    def _connect(self) -> HTTPConnection:
        url = urlsplit(self.url)
        kind = HTTPSConnection if url.scheme == "https" else HTTPConnection
        connection = kind(url.netloc, timeout=CONNECT_SECONDS, blocksize=_PIECE_BYTES)
        try:
            connection.connect()
        except OSError as error:
            raise self.unreachable(error) from error
        connection.sock.settimeout(None)
        return connection

    def authorization(self) -> dict[str, str]:
        if self.key and not re.fullmatch(r"[ -~]+", self.key):
            raise Refused("UNAUTHENTICATED", "The key has characters that no key has.", SIGN_IN)
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    def unreachable(self, error: Exception) -> Refused:
        return Refused(
            "SERVER_UNREACHABLE",
            f"Cannot reach a server at {self.url}: {getattr(error, 'strerror', None) or error}.",
            "Start one with `sluicegate serve`, or name another with `sluicegate connect URL`.",
        )

    def _lost(self) -> Refused:
        return Refused(
            "SERVER_UNREACHABLE",
            f"The connection to {self.url} broke before the server had answered.",
            "If you asked for a change, look whether it was made before you ask again.",
        )

    def refusal(self, status: int, body: bytes | bytearray) -> Refused:
        with suppress(ValueError, LookupError, TypeError):
            problem = json.loads(body)["error"]
            if problem["code"] == "UNAUTHENTICATED":
                problem["hint"] = SIGN_IN
            return Refused(**problem)
        what = "a redirect, which is not followed" if 300 <= status < 400 else f"HTTP {status}"
        return Refused(
            "UNEXPECTED_REPLY",
            f"{self.url} did not answer as Sluicegate does, but with {what}.",
            "Give the server's own address to `sluicegate connect`.",
        )
