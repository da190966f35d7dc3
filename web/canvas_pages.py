"""Home: the canvas, the pane of its selected node, and the list of pipelines."""

from collections import Counter

from fastapi import APIRouter, Request, Response

from assistant.entries import Json
from web.canvas_pane import pane_of
from web.page_reads import draw, read

router = APIRouter()


@router.get("/")
async def home(request: Request, node: str = "", tab: str = "") -> Response:
    landscape = await read(request, "get_landscape")
    return await draw(
        "pages/home.html",
        landscape=landscape,
        counts=_counts(landscape),
        alerts=await read(request, "list_alerts"),
        pane=await pane_of(request, landscape, node, tab),
    )


def _counts(landscape: Json) -> Counter[str]:
    existing = (node for node in landscape["nodes"] if node["presence"] in ("real", "draft"))
    return Counter(node["kind"] for node in existing)


@router.get("/pipelines")
async def pipelines(request: Request) -> Response:
    return await draw("canvas/pipelines.html", **await read(request, "list_pipelines"))


@router.get("/canvas/run-values")
async def run_values(request: Request, pipeline: str) -> Response:
    return await draw(
        "canvas/run_values.html",
        pipeline=await read(request, "get_pipeline", name=pipeline),
        **await read(request, "list_runs", pipeline=pipeline, limit=1),
    )
