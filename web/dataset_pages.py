"""The list of datasets, and the pages of one."""

import json
from collections.abc import Sequence
from contextlib import suppress

from fastapi import APIRouter, Request, Response

from assistant.entries import Json
from core.datasets.profiles.operations import MAX_COLUMNS as COLUMNS_PROFILED
from web.page_reads import attempt, draw, filled_in, origin_of, read
from web.paths import EXPORTS

DATASETS_SHOWN = 100
VERSIONS_SHOWN = 30
COLUMNS_SHOWN = 50  # a browser lays out 2,500 cells at once, but not 25,000
_GRID_VIEW = ("page", "sort", "descending", "partition", "from_column")

listing = APIRouter()
router = APIRouter(prefix="/datasets/{name}")


@listing.get("/datasets")
async def datasets(request: Request) -> Response:
    view = filled_in(request, "contains", "tier")
    found = (await read(request, "list_datasets", **filled_in(request, "contains")))["datasets"]
    deleted = (await read(request, "list_deleted_datasets"))["datasets"]
    tiers = {"": found}
    for tier in ("Bronze", "Silver", "Gold"):
        tiers[tier] = [each for each in found if each["tier"] == tier]
    words = view.get("contains", "").lower().split()
    tiers["Deleted"] = [each for each in deleted if all(word in each["name"] for word in words)]
    chosen = _page_of(request, tiers.get(view.get("tier", ""), []), DATASETS_SHOWN)
    return await draw("dataset/datasets.html", view=view, tiers=tiers, **chosen)


def _page_of(request: Request, everything: Sequence[object], size: int) -> Json:
    pages = max(1, -(-len(everything) // size))
    page = min(_number(request, "page"), pages)
    return {"shown": everything[(page - 1) * size : page * size], "page": page, "pages": pages}


def _number(request: Request, name: str) -> int:
    """From the address, where anything may have been typed."""
    with suppress(ValueError):
        return max(1, int(request.query_params.get(name, "")))
    return 1


async def _tab(request: Request, name: str, tab: str, **values: object) -> Response:
    dataset = await read(request, "get_dataset", name=name)
    view = filled_in(request, *_GRID_VIEW)
    return await draw(f"dataset/{tab}.html", dataset=dataset, exports=EXPORTS, view=view, **values)


@router.get("")
async def overview(request: Request, name: str) -> Response:
    return await _tab(
        request,
        name,
        "overview",
        **(await attempt(request, "list_webhooks"))["found"] or {"webhooks": []},
        **(await attempt(request, "list_file_processors"))["found"] or {"file_processors": []},
    )


@router.get("/rows")
async def rows(request: Request, name: str) -> Response:
    asked: Json = filled_in(request, "page", "sort", "descending", "partition", "version")
    with suppress(KeyError, ValueError):  # the operation refuses what is not JSON
        asked["partition"] = json.loads(asked["partition"])
    columns = {"from_column": _number(request, "from_column"), "column_count": COLUMNS_SHOWN}
    outcome = await attempt(request, "browse_dataset", name=name, **asked, **columns)
    return await draw(
        "dataset/rows.html",
        view=filled_in(request, *_GRID_VIEW),
        partition=asked.get("partition"),
        width=COLUMNS_SHOWN,
        **outcome,
    )


@router.get("/partitions")
async def partitions(request: Request, name: str) -> Response:
    found = await read(request, "list_partitions", name=name, **filled_in(request, "page"))
    return await _tab(request, name, "partitions", found=found)


@router.get("/lineage")
async def lineage(request: Request, name: str) -> Response:
    found = await read(request, "get_lineage", name=name)
    return await _tab(request, name, "lineage", lineage=found)


@router.get("/describe")
async def describe(request: Request, name: str) -> Response:
    return await _tab(request, name, "describe")


@router.get("/profile")
async def profile(request: Request, name: str) -> Response:
    return await _tab(request, name, "profile", **await _profiled(request, name))


async def _profiled(request: Request, name: str) -> Json:
    """The page of a wide dataset's columns that the address asks for."""
    names = [each["name"] for each in (await read(request, "get_dataset", name=name))["columns"]]
    return _page_of(request, names, COLUMNS_PROFILED)


@router.get("/profile/computed")
async def computed_profile(request: Request, name: str) -> Response:
    columns = (await _profiled(request, name))["shown"]
    outcome = await attempt(request, "profile_dataset", name=name, columns=columns)
    return await draw("dataset/computed.html", operation="profile_dataset", **outcome)


@router.get("/versions")
async def versions(request: Request, name: str) -> Response:
    paging = filled_in(request, "before")
    found = await read(request, "list_versions", name=name, limit=VERSIONS_SHOWN, **paging)
    return await _tab(request, name, "versions", found=found, is_first_page=not paging)


@router.get("/versions/{number:int}")
async def version(request: Request, name: str, number: int) -> Response:
    nearest = await read(request, "list_versions", name=name, before=number + 1, limit=1)
    written = next((each for each in nearest["versions"] if each["version"] == number), None)
    return await _tab(request, name, "version", number=number, written=written)


@router.get("/diff")
async def diff(request: Request, name: str) -> Response:
    asked = filled_in(request, "from_version", "to_version", "keys")
    return await _tab(request, name, "diff", asked=asked)


@router.get("/diff/computed")
async def computed_diff(request: Request, name: str, keys: str = "") -> Response:
    outcome = await attempt(
        request,
        "diff_versions",
        name=name,
        keys=[key.strip() for key in keys.split(",") if key.strip()],
        **filled_in(request, "from_version", "to_version"),
    )
    return await draw("dataset/computed.html", operation="diff_versions", **outcome)


@router.get("/sharing")
async def sharing(request: Request, name: str) -> Response:
    delta = await read(request, "get_delta_table", name=name)
    return await _tab(
        request,
        name,
        "sharing",
        delta=delta,
        origin=origin_of(request),
        readers=await read(request, "get_dataset_readers", name=name),
        **(await attempt(request, "list_users"))["found"] or {"users": []},
    )
