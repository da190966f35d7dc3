"""The pages of syncs."""

from fastapi import APIRouter, Request, Response

from web.page_reads import attempt, draw, read
from web.sync_form import offered_tables, unused_name

ENTRIES_SHOWN, MOST_ENTRIES_SHOWN = 20, 1000

router = APIRouter()


@router.get("/syncs")
async def syncs(request: Request, connection: str = "") -> Response:
    if "new" not in request.query_params:
        return await draw("syncs/syncs.html", **await read(request, "list_syncs"))
    return await draw(
        "syncs/new.html",
        chosen=connection and await read(request, "get_connection", name=connection),
        from_datasets="datasets" in request.query_params,
        **await read(request, "list_connections"),
    )


@router.get("/syncs/{name}")
async def sync(request: Request, name: str, history: str = "") -> Response:
    limit = MOST_ENTRIES_SHOWN if history == "long" else ENTRIES_SHOWN
    return await draw(
        "syncs/sync.html",
        sync=await read(request, "get_sync", name=name),
        short_history=ENTRIES_SHOWN,
        entries=(await read(request, "get_sync_logs", name=name, limit=limit))["entries"],
        **await read(request, "list_datasets"),
    )


@router.get("/syncs/{name}/edit")
async def editing(request: Request, name: str) -> Response:
    return await draw("syncs/edit.html", sync=await read(request, "get_sync", name=name))


@router.get("/panel/sync-form")
async def form(request: Request, connection: str = "", sync: str = "") -> Response:
    """Apart from its page, so that a live refresh neither asks the source again nor resets it."""
    stored = await read(request, "get_sync", name=sync) if sync else {}
    saved = stored.get("definition")
    source = saved["connection"] if saved else connection
    kinds = {each["name"]: each for each in (await read(request, "list_connectors"))["connectors"]}
    ends = {
        each["name"]: kinds.get(each["connector"], {})  # its package may have been uninstalled
        for each in (await read(request, "list_connections"))["connections"]
    }
    problem = None
    if source:
        outcome = await attempt(request, "discover_tables", connection=source)
        problem, found = outcome["problem"], (outcome["found"] or {}).get("tables", [])
    else:
        datasets = (await read(request, "list_datasets"))["datasets"]
        found = [{"name": each["name"], "estimated_rows": each["rows"]} for each in datasets]
    taken = {each["name"] for each in (await read(request, "list_syncs"))["syncs"]}
    return await draw(
        "syncs/form.html",
        address=f"{request.url.path}?{request.url.query}",
        saved=saved,
        expected={"expected_revision": stored["revision"]} if stored else {},
        source=source,
        name=unused_name(f"from_{source or 'datasets'}", taken),
        can_capture=ends.get(source, {}).get("captures_changes", False),
        targets=[name for name, kind in ends.items() if kind.get("is_target")],
        tables=offered_tables(found, saved["tables"] if saved else []),
        problem=problem,
    )
