"""The one place where errors become HTTP responses."""

from typing import Any
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import JSONResponse, Response

from core.accounts.guesses import TooManyAttempts
from core.errors import InvalidArguments, Refusal
from core.outages import refusal_of
from core.sql.errors import Cancelled
from web.paths import API, EXPORTS, MCP
from web.templating import drawn_for, page

_INVALID_REQUEST = -32600


class NotFound(Refusal):
    """Nothing is at this address."""

    status = 404


class MethodNotAllowed(Refusal):
    """This address does not take that method. Operations are called with POST."""

    status = 405


def refusal_response(connection: HTTPConnection, refusal: Refusal) -> Response:
    path = connection.scope["path"]
    challenge = 'Basic realm="Sluicegate"' if path.startswith(EXPORTS) else "Bearer"
    response: Response
    if "text/html" in connection.headers.get("accept", "") and not path.startswith(API):
        signing_in = refusal.status == 401 or isinstance(refusal, TooManyAttempts)
        template = "login.html" if signing_in else "refused.html"
        typed = getattr(connection.state, "typed", None) or {"next": _address(connection)}
        framed = _opens_a_page(connection)
        response = page(
            template, refusal.status, problem=refusal.problem, typed=typed, framed=framed
        )
    else:
        body = _json_rpc_body(refusal) if path == MCP else error_body(refusal)
        response = JSONResponse(body, refusal.status)
    if refusal.status == 401:
        response.headers["WWW-Authenticate"] = challenge
    if isinstance(refusal, TooManyAttempts):
        response.headers["Retry-After"] = str(refusal.seconds)
    return response


def _opens_a_page(connection: HTTPConnection) -> bool:
    """For someone signed in, and not as a download or as a part of a page that is open."""
    return (
        drawn_for.get() is not None
        and connection.scope.get("method") == "GET"
        and "hx-request" not in connection.headers
        and not connection.scope["path"].startswith(EXPORTS)
    )


def _address(connection: HTTPConnection) -> str:
    """Where to come back to after signing in."""
    path, query = connection.scope["path"], connection.scope["query_string"].decode("latin-1")
    if connection.scope.get("method") != "GET" or path == "/login":
        return "/"
    return quote(path) + (query and f"?{query}")


def error_body(refusal: Refusal) -> dict[str, Any]:
    return {"error": refusal.problem.model_dump(exclude_none=True)}


def _json_rpc_body(refusal: Refusal) -> dict[str, Any]:
    """An MCP client shows its user no other kind of error."""
    error = {
        "code": _INVALID_REQUEST,
        "message": f"{refusal.code()}: {refusal.problem}",
        "data": error_body(refusal)["error"],
    }
    return {"jsonrpc": "2.0", "id": None, "error": error}


async def handle_error(connection: HTTPConnection, error: Exception) -> Response:
    return refusal_response(connection, as_refusal(error))


def as_refusal(error: Exception) -> Refusal:
    match error:
        case HTTPException(status_code=404):
            return NotFound()
        case HTTPException(status_code=405):
            return MethodNotAllowed()
        case HTTPException():
            return InvalidArguments(error.detail)
        case ClientDisconnect():
            return Cancelled()
    return refusal_of(error)
