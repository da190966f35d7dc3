"""`POST /hooks/<name>`, where senders deliver events."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, FastAPI, Request, Response

from core.errors import Refusal
from core.sources.webhooks.admission import PATH_PREFIX, RateLimited, WebhookUnavailable
from core.sources.webhooks.events import MAX_BODY_BYTES
from core.sources.webhooks.receiver import Receiver
from web.api import _body
from web.refusals import refusal_response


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
        answer = await receiver.receive(name, secret, key, _body(request, MAX_BODY_BYTES))
    except Refusal as refusal:
        response = refusal_response(request, refusal)
        if isinstance(refusal, RateLimited | WebhookUnavailable):
            response.headers["Retry-After"] = "1"
        return response
    return Response(answer, media_type="application/json")


router = APIRouter(lifespan=_receiving)
# A plain route: FastAPI's handling of parameters would cost more than all the rest.
router.add_route(PATH_PREFIX + "{address:path}", _deliver, methods=["POST"])
