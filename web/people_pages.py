"""One's own account, and the users."""

from fastapi import APIRouter, Request, Response

from core.accounts.passwords import MIN_PASSWORD
from web.page_reads import attempt, draw, read

router = APIRouter()


@router.get("/account")
async def account(request: Request) -> Response:
    own = await read(request, "who_am_i")
    return await draw("people/account.html", account=own, shortest=MIN_PASSWORD)


@router.get("/settings/users")
async def users(request: Request) -> Response:
    outcome = await attempt(request, "list_users")
    return await draw("people/users.html", shortest=MIN_PASSWORD, **outcome)
