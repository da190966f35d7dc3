"""What every request passes first: the Host and Origin checks, sign-in, and security headers."""

import asyncio
import base64
import hmac
import ipaddress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from urllib.parse import urlsplit

from sqlalchemy.exc import OperationalError
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from core.accounts.credentials import Unauthenticated, identify
from core.catalog.database import Catalog
from core.errors import Refusal
from core.events import Events
from core.operations.definition import Caller, Door
from core.outages import refusal_of
from core.sources.webhooks.admission import PATH_PREFIX
from web.paths import EXPORTS
from web.refusals import refusal_response
from web.settings import WebSettings
from web.socket_watch import while_signed_in
from web.templating import drawn_for

OPEN_PATHS = ("/healthz", "/login", "/static/login.css", "/static/js/preferences.js")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"private, no-cache"),
]


class HostNotAllowed(Refusal):
    """The Host header is not one that this server answers to."""

    status = 403


class OriginNotAllowed(Refusal):
    """The request came from a page on another site."""

    status = 403


@dataclass(frozen=True)
class Doorkeeper:
    catalog: Catalog
    settings: WebSettings
    admin: Caller

    def is_admin_key(self, token: str) -> bool:
        key = self.settings.admin_key
        return key is not None and hmac.compare_digest(token.encode(), key.encode())

    async def caller(self, connection: HTTPConnection) -> Caller:
        scheme, credentials = _authorization(connection)
        # Excel can send a key in no other way. Browsers resend Basic credentials by themselves,
        # so they open nothing that makes a change.
        takes_basic = scheme == "basic" and connection.scope["path"].startswith(EXPORTS)
        if takes_basic and (caller := await self._key_holder(_password(credentials))):
            return caller
        if caller := await self._holder(token_of(connection)):
            # The command line sends its session as a bearer token.
            return replace(caller, through="api") if scheme == "bearer" else caller
        raise Unauthenticated(hint="Sign in, or send `Authorization: Bearer KEY`.")

    async def _holder(self, token: str) -> Caller | None:
        if token and self.is_admin_key(token):
            return self.admin
        return await asyncio.to_thread(identify, self.catalog, token) if token else None

    async def _key_holder(self, token: str) -> Caller | None:
        caller = await self._holder(token)
        is_session = caller and caller.door == Door.PERSON and not self.is_admin_key(token)
        return None if is_session else caller

    def check_host_and_origin(self, connection: HTTPConnection) -> None:
        host, origin = connection.headers.get("host", "").lower(), connection.headers.get("origin")
        if not _answers_to(host, self.settings.allowed_hosts):
            raise HostNotAllowed(hint="Add the name to SLUICEGATE_ALLOWED_HOSTS.")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise OriginNotAllowed


@lru_cache(maxsize=64)
def _answers_to(host: str, allowed_hosts: str) -> bool:
    """DNS rebinding needs a name, so any plain address is safe to answer to."""
    named = {name.strip().lower() for name in allowed_hosts.split(",")} - {""}
    try:
        address = urlsplit(f"//{host}")
        _ = address.port  # raises if it is not a number
        name = address.hostname or ""
        return name in {"localhost", *named} or bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def _authorization(connection: HTTPConnection) -> tuple[str, str]:
    scheme, _, credentials = connection.headers.get("authorization", "").partition(" ")
    return scheme.lower(), credentials.strip()


def token_of(connection: HTTPConnection) -> str:
    scheme, credentials = _authorization(connection)
    if scheme == "bearer":
        return credentials
    return connection.cookies.get(cookie_name(connection), "")


def _password(basic_credentials: str) -> str:
    try:
        return base64.b64decode(basic_credentials).partition(b":")[2].decode()
    except ValueError:
        return ""


def cookie_name(connection: HTTPConnection) -> str:
    """Browsers share cookies between ports, so two local servers need two names."""
    return f"sluicegate_{connection.url.port or 'session'}"


class Guard:
    """Routes are closed unless listed as open, so a new one is safe without anyone's care."""

    def __init__(self, app: ASGIApp, doorkeeper: Doorkeeper, events: Events) -> None:
        self._events = events
        self._app = app
        self._doorkeeper = doorkeeper

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", []), *_HEADERS]
            await send(message)

        connection, app = HTTPConnection(scope), self._app
        try:
            if scope["path"] != "/healthz":
                self._doorkeeper.check_host_and_origin(connection)
            # Each webhook checks a secret of its own.
            if scope["path"] not in OPEN_PATHS and not scope["path"].startswith(PATH_PREFIX):
                connection.state.caller = await self._doorkeeper.caller(connection)
                drawn_for.set(connection.state.caller)
                if scope["type"] == "websocket":
                    app = while_signed_in(
                        app, self._events, partial(self._doorkeeper.caller, connection)
                    )
        except (Refusal, OperationalError) as error:
            app = refusal_response(connection, refusal_of(error))
        return await app(scope, receive, send_with_headers)
