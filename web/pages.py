"""The pages, apart from those of a dataset."""

from fastapi import APIRouter, Request, Response

from web import (
    canvas_pages,
    dataset_pages,
    editor_pages,
    live,
    people_pages,
    run_pages,
    settings_pages,
    sync_pages,
    upload_pages,
)
from web.page_reads import draw, read

LONG_HISTORY_SHOWN = 1000

router = APIRouter()
router.include_router(live.router)
router.include_router(canvas_pages.router)
router.include_router(run_pages.router)
router.include_router(dataset_pages.listing)
router.include_router(sync_pages.router)
router.include_router(dataset_pages.router)
router.include_router(people_pages.router)
router.include_router(editor_pages.router)
router.include_router(settings_pages.router)
router.include_router(upload_pages.router)


@router.get("/panel/welcome")
async def welcome(request: Request) -> Response:
    """Every part of the chat panel that depends on the choice of model."""
    return await draw(
        "panel/welcome.html",
        status_of_model=await read(request, "get_model"),
        **await read(request, "list_conversations", limit=1),
    )


@router.get("/panel/conversations")
async def earlier_conversations(request: Request) -> Response:
    listed = await read(request, "list_conversations", limit=LONG_HISTORY_SHOWN)
    return await draw("panel/conversations.html", **listed)


@router.get("/panel/palette")
async def palette(request: Request) -> Response:
    kinds = ("datasets", "pipelines", "apps", "syncs")
    things = {kind: (await read(request, f"list_{kind}"))[kind] for kind in kinds}
    return await draw("panel/palette.html", things=things)
