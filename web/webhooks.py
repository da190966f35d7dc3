"""`POST /hooks/<name>`, where senders deliver events."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from sqlalchemy.exc import OperationalError

from core.errors import Refusal
from core.outages import refusal_of
from core.sources.webhooks.admission import PATH_PREFIX
from core.sources.webhooks.events import MAX_BODY_BYTES
from core.sources.webhooks.receiver import Receiver
from web.api import limited_body
from web.refusals import error_body

_RETRY = {"Retry-After": "1"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: _RETRY, 503: _RETRY}


@asynccontextmanager
async def _receiving(app: FastAPI) -> AsyncIterator[None]:
    app.state.webhooks = receiver = Receiver(app.state.workspace)
    async with receiver.running():
        yield


async def _deliver(request: Request) -> Response:
    name, _, secret = request.path_params["address"].partition("/")
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if not secret and scheme.lower() == "bearer":
        secret = token.strip()
    key = request.headers.get("idempotency-key", "")
    receiver: Receiver = request.app.state.webhooks
    try:
        answer = await receiver.receive(name, secret, key, limited_body(request, MAX_BODY_BYTES))
    except (Refusal, OperationalError) as error:
        refusal = refusal_of(error)
        # Never a page: some senders' libraries ask for HTML by default.
        return JSONResponse(error_body(refusal), refusal.status, _HEADERS.get(refusal.status))
    return Response(answer, media_type="application/json")


router = APIRouter(lifespan=_receiving)
# A plain route: FastAPI's handling of parameters would cost more than all the rest.
router.add_route(PATH_PREFIX + "{address:path}", _deliver, methods=["POST"])
