"""The Settings pages, and the sources that they share with /sources."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from assistant.entries import Json
from web.page_reads import attempt, draw, filled_in, origin_of, read
from web.paths import MCP

CHANGES_SHOWN = 50
FILES_SHOWN = 20

router = APIRouter()


@router.get("/settings")
async def settings() -> Response:
    return RedirectResponse("/settings/model")


@router.get("/settings/model")
async def model(request: Request) -> Response:
    return await draw("settings/model.html", status_of_model=await read(request, "get_model"))


@router.get("/settings/keys")
async def keys(request: Request) -> Response:
    outcome = await attempt(request, "list_keys")
    return await draw("settings/keys.html", mcp_url=origin_of(request) + MCP, **outcome)


@router.get("/settings/notifications")
async def notifications(request: Request) -> Response:
    return await draw(
        "settings/notifications.html",
        alerts=await read(request, "list_alerts"),
        **await attempt(request, "get_alert_url"),
    )


@router.get("/settings/webhooks")
async def webhooks(request: Request) -> Response:
    return await draw("settings/webhooks.html", **await _webhooks(request))


@router.get("/settings/file-processors")
async def file_processors(request: Request) -> Response:
    return await draw("settings/file_processors.html", processors=await _processors(request))


@router.get("/audit")
@router.get("/settings/audit")
async def audit_log(request: Request) -> Response:
    asked = filled_in(request, "contains", "before_id")
    changes = (await read(request, "list_audit_log", limit=CHANGES_SHOWN + 1, **asked))["changes"]
    shown, has_older = changes[:CHANGES_SHOWN], len(changes) > CHANGES_SHOWN
    return await draw("settings/audit.html", asked=asked, changes=shown, has_older=has_older)


@router.get("/sources")
async def sources(request: Request) -> Response:
    return await draw(
        "sources/sources.html",
        processors=await _processors(request),
        **await _webhooks(request),
        **await read(request, "list_datasets"),
    )


async def _webhooks(request: Request) -> Json:
    return {"origin": origin_of(request), **await read(request, "list_webhooks")}


async def _processors(request: Request) -> list[Json]:
    processors: list[Json] = (await read(request, "list_file_processors"))["file_processors"]
    for each in (each for each in processors if each["set_aside"]):
        details = await read(request, "get_file_processor", name=each["name"], limit=FILES_SHOWN)
        each["files"] = details["files"]
    return processors
