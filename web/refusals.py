"""The one place where errors become HTTP responses."""

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import JSONResponse, Response

from core.errors import InternalError, InvalidArguments, Refusal
from core.sql.errors import Cancelled, StorageUnavailable
from web.templating import page


class NotFound(Refusal):
    """Nothing is at this address."""

    status = 404


class MethodNotAllowed(Refusal):
    """This address does not take that method. Operations are called with POST."""

    status = 405


def refusal_response(connection: HTTPConnection, refusal: Refusal) -> Response:
    path = connection.scope["path"]
    if "text/html" in connection.headers.get("accept", "") and not path.startswith("/api/"):
        template = "login.html" if refusal.status == 401 else "refused.html"
        return page(template, refusal.status, problem=refusal.problem)
    headers = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else None
    body = {"error": refusal.problem.model_dump(exclude_none=True)}
    return JSONResponse(body, refusal.status, headers)


async def handle_error(connection: HTTPConnection, error: Exception) -> Response:
    refusal: Refusal
    match error:
        case Refusal():
            refusal = error
        case HTTPException(status_code=404):
            refusal = NotFound()
        case HTTPException(status_code=405):
            refusal = MethodNotAllowed()
        case HTTPException():
            refusal = InvalidArguments(error.detail)
        case ClientDisconnect():
            refusal = Cancelled()
        case OSError():
            refusal = StorageUnavailable(f"The data folder could not be used: {error.strerror}.")
        case _:
            refusal = InternalError()
    return refusal_response(connection, refusal)
