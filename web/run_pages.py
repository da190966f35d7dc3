"""The runs of the whole workspace."""

from fastapi import APIRouter, Request, Response

from core.catalog.tables import RunState
from web.page_reads import draw, filled_in, read

RUNS_SHOWN = 50

router = APIRouter()


@router.get("/runs")
async def runs(request: Request, owner: str = "") -> Response:
    kind, _, name = owner.partition(":")
    asked = filled_in(request, "state", "before_id")
    whose = {"app" if kind == "app" else "pipeline": name} if owner else {}
    found = (await read(request, "list_runs", limit=RUNS_SHOWN + 1, **asked, **whose))["runs"]
    return await draw(
        "runs/runs.html",
        runs=found[:RUNS_SHOWN],
        has_older=len(found) > RUNS_SHOWN,
        is_first_page="before_id" not in asked,
        filters=filled_in(request, "state", "owner"),
        states=list(RunState),
        **await read(request, "list_pipelines"),
        **await read(request, "list_apps"),
    )
