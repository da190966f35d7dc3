"""`POST /hooks/<name>`, where senders deliver events."""

from sqlalchemy.exc import OperationalError
from starlette.middleware.errors import ServerErrorMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from core.errors import Refusal
from core.sources.webhooks.admission import PATH_PREFIX
from core.sources.webhooks.events import MAX_BODY_BYTES
from core.sources.webhooks.receiver import Receiver
from web.api import limited_body
from web.refusals import MethodNotAllowed, as_refusal, error_body, handle_error

_RETRY = {"Retry-After": "1"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: _RETRY, 503: _RETRY}


def ahead_of(app: ASGIApp, receiver: Receiver) -> ASGIApp:
    """FastAPI's middleware and routing would cost more than all the rest of a delivery."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        response = await _deliver(Request(scope, receive), receiver)
        await response(scope, receive, send)

    hooks = ServerErrorMiddleware(answer, handler=handle_error)

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        is_hook = scope["type"] == "http" and scope["path"].startswith(PATH_PREFIX)
        await (hooks if is_hook else app)(scope, receive, send)

    return route


async def _deliver(request: Request, receiver: Receiver) -> Response:
    name, _, secret = request.scope["path"].removeprefix(PATH_PREFIX).partition("/")
    if not secret:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        secret = token.strip() if scheme.lower() == "bearer" else ""
    key = request.headers.get("idempotency-key", "")
    try:
        if request.method != "POST":
            raise MethodNotAllowed
        answer = await receiver.receive(name, secret, key, limited_body(request, MAX_BODY_BYTES))
    except (Refusal, ClientDisconnect, OSError, OperationalError) as error:
        refusal = as_refusal(error)
        # Never a page: some senders' libraries ask for HTML by default.
        return JSONResponse(error_body(refusal), refusal.status, _HEADERS.get(refusal.status))
    return Response(answer, media_type="application/json")
