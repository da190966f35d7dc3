"""The pipeline editor and the SQL page, and the parts that they fetch."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import TypeVar

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, RootModel, ValidationError

from assistant.entries import Json
from core.errors import InvalidArguments
from core.exports.download import Format
from core.exports.query_file import write_result
from core.names import Strict
from core.pipelines.definition import Definition
from web.api import MAX_JSON_BYTES, context_of, limited_body
from web.export import Download, file_headers
from web.hang_up import unless_hung_up
from web.page_reads import attempt, draw, filled_in, read
from web.refusals import NotFound
from web.templating import render

HISTORY_SHOWN, LONG_HISTORY_SHOWN = 20, 1000
DATASETS_SHOWN = 100
_DRAWN = ("query", "preview_pipeline", "show_chart")
M = TypeVar("M", bound=BaseModel)

router = APIRouter()


@router.get("/new/pipeline")
async def new_pipeline(request: Request, source: str = "") -> Response:
    dataset = await read(request, "get_dataset", name=source) if source else None
    return await draw(
        "editor/pipeline.html",
        pipeline=None,
        source=dataset["name"] if dataset else "",
        **await read(request, "list_datasets"),
    )


@router.get("/pipelines/{name}")
async def pipeline_page(request: Request, name: str, history: str = "", view: str = "") -> Response:
    limit = LONG_HISTORY_SHOWN if history == "long" else HISTORY_SHOWN
    pipeline = await read(request, "get_pipeline", name=name)
    backfill_id = pipeline["last_backfill_id"]
    return await draw(
        "editor/pipeline.html",
        pipeline=pipeline,
        view=view,
        alerts=await read(request, "list_alerts"),
        backfill=backfill_id and await read(request, "get_backfill", id=backfill_id),
        short_history=HISTORY_SHOWN,
        **await read(request, "list_datasets"),
        **await read(request, "list_runs", pipeline=name, limit=limit),
        **await read(request, "list_pipeline_versions", name=name, limit=limit),
    )


@router.get("/sql")
async def sql_page(sql: str = "", dataset: str = "") -> Response:
    return await draw("editor/sql.html", sql=sql, dataset=dataset)


@router.get("/editor/datasets")
async def datasets_to_query(request: Request) -> Response:
    wanted = filled_in(request, "contains")
    found = await read(request, "list_datasets", **wanted)
    return await draw("editor/datasets.html", most=DATASETS_SHOWN, contains=bool(wanted), **found)


@router.get("/editor/datasets/{name}")
async def columns_to_insert(request: Request, name: str) -> Response:
    return await draw("editor/columns.html", **await attempt(request, "get_dataset", name=name))


async def _sent(request: Request, kind: type[M]) -> M:
    body = b"".join([chunk async for chunk in limited_body(request, MAX_JSON_BYTES)])
    try:
        return kind.model_validate_json(body)
    except ValidationError as error:
        raise InvalidArguments.explaining(error) from error


@router.post("/editor/drawn/{operation}")
async def drawn_rows(request: Request, operation: str) -> dict[str, str]:
    """A read's rows as HTML. Hanging up stops its query."""
    if operation not in _DRAWN:
        raise NotFound
    arguments = await _sent(request, RootModel[Json])
    found = await unless_hung_up(request, read(request, operation, **arguments.root))
    html = await asyncio.to_thread(render, "editor/rows.html", operation=operation, found=found)
    return {"html": html}


class Compared(Strict):
    before: Json
    after: Json


@router.post("/editor/diff")
async def drawn_diff(request: Request) -> dict[str, str]:
    sent = await _sent(request, Compared)
    sides = {"before": _plain(sent.before), "after": _plain(sent.after)}
    return {"html": await asyncio.to_thread(render, "editor/diff.html", **sides)}


def _plain(draft: Json) -> Json:
    with suppress(ValidationError):  # a draft with a slip in it is compared as it is
        return Definition.model_validate(draft).plain()
    return draft


class Wanted(Strict):
    sql: str
    format: Format


@router.post("/editor/download")
async def download(request: Request) -> Response:
    wanted = await _sent(request, Wanted)
    write = partial(write_result, context_of(request), wanted.sql, wanted.format)
    return Download(lambda _: write(), file_headers("query", wanted.format))
