"""Signing in with a password, a one-time link or the admin key, and signing out."""

import asyncio
import json
import re
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError
from starlette.responses import JSONResponse, RedirectResponse

from core.accounts import credentials
from core.accounts.passwords import Attempt, open_session
from core.errors import InvalidArguments, Refusal
from web.api import limited_body
from web.guard import Doorkeeper, cookie_name, token_of
from web.templating import page

_ON_THIS_SERVER = re.compile(r"/(?![/\\])[!-~]*")

router = APIRouter()


class SignInLinkSpent(Refusal):
    """This sign-in link has been used, has expired, or is not valid."""

    status = 401


@router.get("/login")
def sign_in(request: Request, token: str = "") -> Response:
    doorkeeper: Doorkeeper = request.app.state.doorkeeper
    if not token:
        return page("login.html", problem=None, typed={})
    catalog = doorkeeper.catalog
    user_id = (
        doorkeeper.admin.user_id
        if doorkeeper.is_admin_key(token)
        else credentials.redeem_link(catalog, token)
    )
    response = RedirectResponse(_onward(request.query_params.get("next", "")), 303)
    if user_id is None:
        if credentials.identify(catalog, request.cookies.get(cookie_name(request), "")):
            return response
        raise SignInLinkSpent(
            hint="The server prints one each time it starts, and so does `sluicegate recover`."
        )
    return _with_cookie(request, response, credentials.new_session(catalog, user_id))


@router.post("/login")
async def sign_in_with_password(request: Request) -> Response:
    """The page's form gets a cookie. JSON gets a session that works as a bearer key."""
    body = b"".join([chunk async for chunk in limited_body(request, 10**6)])
    if body.lstrip().startswith(b"{"):
        return JSONResponse({"token": await _open_session(request, body)})
    fields = dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
    onward = _onward(fields.pop("next", ""))
    request.state.typed = {"name": fields.get("name", ""), "next": onward}
    session = await _open_session(request, json.dumps(fields))
    return _with_cookie(request, RedirectResponse(onward, 303), session)


async def _open_session(request: Request, fields: str | bytes) -> str:
    try:
        attempt = Attempt.model_validate_json(fields)
    except ValidationError as error:
        raise InvalidArguments.explaining(error) from None
    address = request.client.host if request.client else ""
    return await asyncio.to_thread(open_session, request.app.state.workspace, attempt, address)


def _onward(address: str) -> str:
    return address if _ON_THIS_SERVER.fullmatch(address) else "/"


def _with_cookie(request: Request, response: Response, session: str) -> Response:
    response.set_cookie(
        cookie_name(request),
        session,
        max_age=int(credentials.SESSION_LIFETIME.total_seconds()),
        httponly=True,
        secure=request.url.scheme == "https",
        samesite="lax",
    )
    return response


@router.post("/logout")
def sign_out(request: Request) -> Response:
    credentials.end_session(request.app.state.workspace.catalog, token_of(request))
    if "authorization" in request.headers:
        return JSONResponse({})
    response = RedirectResponse("/login", 303)
    response.delete_cookie(cookie_name(request))
    return response
