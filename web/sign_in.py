"""Signing in with a one-time link or the admin key, and signing out."""

from fastapi import APIRouter, Request, Response
from starlette.responses import RedirectResponse

from core.accounts import credentials
from core.errors import Refusal
from web.guard import Doorkeeper, cookie_name
from web.templating import page

router = APIRouter()


class SignInLinkSpent(Refusal):
    """This sign-in link has been used, has expired, or is not valid."""

    status = 401


@router.get("/login")
def sign_in(request: Request, token: str = "") -> Response:
    doorkeeper: Doorkeeper = request.app.state.doorkeeper
    if not token:
        return page("login.html", problem=None)
    catalog = doorkeeper.catalog
    user_id = (
        doorkeeper.admin.user_id
        if doorkeeper.is_admin_key(token)
        else credentials.redeem_link(catalog, token)
    )
    response = RedirectResponse("/", 303)
    if user_id is None:
        if credentials.identify(catalog, request.cookies.get(cookie_name(request), "")):
            return response
        raise SignInLinkSpent(hint="The server prints a new link each time it starts.")
    response.set_cookie(
        cookie_name(request),
        credentials.new_session(catalog, user_id),
        max_age=int(credentials.SESSION_LIFETIME.total_seconds()),
        httponly=True,
        secure=request.url.scheme == "https",
        samesite="lax",
    )
    return response


@router.post("/logout")
def sign_out(request: Request) -> Response:
    credentials.end_session(
        request.app.state.workspace.catalog, request.cookies.get(cookie_name(request), "")
    )
    response = RedirectResponse("/login", 303)
    response.delete_cookie(cookie_name(request))
    return response
