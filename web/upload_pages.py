"""What the upload dialog and the chat's attachments ask before they store a file."""

import asyncio

from fastapi import APIRouter, Request

from assistant.entries import Json
from assistant.service import OPERATIONS
from core.datasets.loading.name_dates import dataset_name_for
from web.api import perform
from web.page_reads import read
from web.templating import render

router = APIRouter()


@router.get("/panel/dataset-name")
async def dataset_name(request: Request, file: str = "") -> dict[str, str | bool]:
    """Asked before an upload, so that a large file is not sent only to be refused."""
    name = dataset_name_for(file)
    similar = await read(request, "list_datasets", contains=name)
    return {"name": name, "taken": any(each["name"] == name for each in similar["datasets"])}


@router.post("/panel/upload-preview")
async def upload_preview(request: Request) -> Json:
    found = (await perform(request, OPERATIONS["preview_upload"])).model_dump(mode="json")
    grid = await asyncio.to_thread(render, "upload/rows.html", found=found)
    return {"rows": found["total_rows"], "notes": found["notes"], "grid": grid}
