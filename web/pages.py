"""The pages, apart from those of a dataset."""

from fastapi import APIRouter, Request, Response

from core.datasets.loading.name_dates import dataset_name_for
from web import dataset_pages, live
from web.page_reads import draw, filled_in, origin_of, read

HISTORY_SHOWN, LONG_HISTORY_SHOWN = 20, 1000
CHANGES_SHOWN = 50

router = APIRouter()
router.include_router(live.router)
router.include_router(dataset_pages.router)


@router.get("/")
async def home(request: Request, tier: str = "") -> Response:
    return await draw(
        "pages/home.html",
        tier=tier,
        alerts=await read(request, "list_alerts"),
        deleted=(await read(request, "list_deleted_datasets"))["datasets"],
        **await read(request, "list_datasets"),
        **await read(request, "list_pipelines"),
        **await read(request, "list_apps"),
    )


@router.get("/audit")
async def audit_log(request: Request) -> Response:
    asked = filled_in(request, "contains", "before_id")
    changes = (await read(request, "list_audit_log", limit=CHANGES_SHOWN + 1, **asked))["changes"]
    shown, has_older = changes[:CHANGES_SHOWN], len(changes) > CHANGES_SHOWN
    return await draw("pages/audit.html", asked=asked, changes=shown, has_older=has_older)


@router.get("/sources")
async def sources(request: Request) -> Response:
    processors = (await read(request, "list_file_processors"))["file_processors"]
    for each in (each for each in processors if each["set_aside"]):
        details = await read(request, "get_file_processor", name=each["name"], limit=HISTORY_SHOWN)
        each["files"] = details["files"]
    return await draw(
        "pages/sources.html",
        origin=origin_of(request),
        processors=processors,
        **await read(request, "list_webhooks"),
        **await read(request, "list_datasets"),
    )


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


@router.get("/panel/dataset-name")
async def dataset_name(request: Request, file: str = "") -> dict[str, str | bool]:
    """Asked before an upload, so that a large file is not sent only to be refused."""
    name = dataset_name_for(file)
    similar = await read(request, "list_datasets", contains=name)
    return {"name": name, "taken": any(each["name"] == name for each in similar["datasets"])}
