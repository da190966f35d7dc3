"""The pages, apart from those of a dataset."""

from fastapi import APIRouter, Request, Response

from web import (
    canvas_pages,
    dataset_pages,
    live,
    people_pages,
    run_pages,
    settings_pages,
    sync_pages,
    upload_pages,
)
from web.page_reads import draw, read

HISTORY_SHOWN, LONG_HISTORY_SHOWN = 20, 1000

router = APIRouter()
router.include_router(live.router)
router.include_router(canvas_pages.router)
router.include_router(run_pages.router)
router.include_router(dataset_pages.listing)
router.include_router(sync_pages.router)
router.include_router(dataset_pages.router)
router.include_router(people_pages.router)
router.include_router(settings_pages.router)
router.include_router(upload_pages.router)


@router.get("/pipelines/{name}")
async def pipeline_page(request: Request, name: str, history: str = "") -> Response:
    limit = LONG_HISTORY_SHOWN if history == "long" else HISTORY_SHOWN
    pipeline = await read(request, "get_pipeline", name=name)
    backfill_id = pipeline["last_backfill_id"]
    return await draw(
        "pages/pipeline.html",
        pipeline=pipeline,
        alerts=await read(request, "list_alerts"),
        backfill=backfill_id and await read(request, "get_backfill", id=backfill_id),
        short_history=HISTORY_SHOWN,
        **await read(request, "list_runs", pipeline=name, limit=limit),
        **await read(request, "list_pipeline_versions", name=name, limit=limit),
    )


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
