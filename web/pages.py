"""The pages. They read through operations, so a caller gets no more here than from the API."""

import asyncio
from pathlib import PurePath

from fastapi import APIRouter, Request, Response

from assistant.entries import Json
from assistant.service import OPERATIONS
from core.errors import Refusal
from core.names import suggest_name
from core.sql.quoting import identifier
from web import live
from web.api import context_of
from web.templating import page

FIRST_ROWS = 50
HISTORY_SHOWN, LONG_HISTORY_SHOWN = 20, 1000

router = APIRouter()
router.include_router(live.router)


async def _read(request: Request, operation_name: str, **arguments: object) -> Json:
    """The result as the API gives it, so that pages and chat frames can share templates."""
    operation = OPERATIONS[operation_name]
    result = await operation.perform(context_of(request), operation.parse(arguments))
    return result.model_dump(mode="json")


async def _draw(template: str, **values: object) -> Response:
    """A long history takes long enough to draw that it must not hold up the event loop."""
    return await asyncio.to_thread(page, template, 200, **values)


@router.get("/")
async def home(request: Request) -> Response:
    return await _draw(
        "pages/home.html",
        alerts=await _read(request, "list_alerts"),
        **await _read(request, "list_datasets"),
        **await _read(request, "list_pipelines"),
    )


@router.get("/datasets/{name}")
async def dataset_page(request: Request, name: str) -> Response:
    dataset = await _read(request, "get_dataset", name=name)
    first_rows, problem = None, None
    try:
        sql = f"FROM {identifier(dataset['name'])}"
        first_rows = await _read(request, "query", sql=sql, limit=FIRST_ROWS)
    except Refusal as refusal:
        problem = refusal.problem.model_dump()
    return await _draw(
        "pages/dataset.html",
        dataset=dataset,
        first_rows=first_rows,
        problem=problem,
        lineage=await _read(request, "get_lineage", name=name),
    )


@router.get("/pipelines/{name}")
async def pipeline_page(request: Request, name: str, history: str = "") -> Response:
    limit = LONG_HISTORY_SHOWN if history == "long" else HISTORY_SHOWN
    pipeline = await _read(request, "get_pipeline", name=name)
    backfill_id = pipeline["last_backfill_id"]
    return await _draw(
        "pages/pipeline.html",
        pipeline=pipeline,
        alerts=await _read(request, "list_alerts"),
        backfill=backfill_id and await _read(request, "get_backfill", id=backfill_id),
        short_history=HISTORY_SHOWN,
        **await _read(request, "list_runs", pipeline=name, limit=limit),
        **await _read(request, "list_pipeline_versions", name=name, limit=limit),
    )


@router.get("/panel/welcome")
async def welcome(request: Request) -> Response:
    """Every part of the chat panel that depends on the choice of model."""
    return await _draw(
        "panel/welcome.html",
        status_of_model=await _read(request, "get_model"),
        **await _read(request, "list_conversations", limit=1),
    )


@router.get("/panel/conversations")
async def earlier_conversations(request: Request) -> Response:
    listed = await _read(request, "list_conversations", limit=LONG_HISTORY_SHOWN)
    return await _draw("panel/conversations.html", **listed)


@router.get("/panel/dataset-name")
async def dataset_name(request: Request, file: str = "") -> dict[str, str | bool]:
    """Asked before an upload, so that a large file is not sent only to be refused."""
    name = suggest_name(PurePath(file).stem)
    similar = await _read(request, "list_datasets", contains=name)
    return {"name": name, "taken": any(each["name"] == name for each in similar["datasets"])}
