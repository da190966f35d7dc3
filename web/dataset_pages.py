"""The pages of one dataset."""

from fastapi import APIRouter, Request, Response

from assistant.entries import Json
from core.sql.quoting import identifier
from web.page_reads import attempt, draw, filled_in, origin_of, read
from web.paths import EXPORTS

FIRST_ROWS = 50
VERSIONS_SHOWN = 30

router = APIRouter(prefix="/datasets/{name}")


async def _tab(request: Request, name: str, tab: str, **values: object) -> Response:
    dataset = await read(request, "get_dataset", name=name)
    return await draw(f"dataset/{tab}.html", dataset=dataset, exports=EXPORTS, **values)


async def _first_rows(request: Request, name: str, **options: object) -> Json:
    sql = f"FROM {identifier(name)}"
    return await attempt(request, "query", sql=sql, limit=FIRST_ROWS, **options)


@router.get("")
async def overview(request: Request, name: str) -> Response:
    return await _tab(
        request,
        name,
        "overview",
        rows=await _first_rows(request, name),
        lineage=await read(request, "get_lineage", name=name),
        **(await attempt(request, "list_webhooks"))["found"] or {"webhooks": []},
        **(await attempt(request, "list_file_processors"))["found"] or {"file_processors": []},
    )


@router.get("/describe")
async def describe(request: Request, name: str) -> Response:
    return await _tab(request, name, "describe")


@router.get("/profile")
async def profile(request: Request, name: str) -> Response:
    return await _tab(request, name, "profile")


@router.get("/profile/computed")
async def computed_profile(request: Request, name: str) -> Response:
    outcome = await attempt(request, "profile_dataset", name=name)
    return await draw("dataset/computed.html", operation="profile_dataset", **outcome)


@router.get("/versions")
async def versions(request: Request, name: str) -> Response:
    paging = filled_in(request, "before")
    found = await read(request, "list_versions", name=name, limit=VERSIONS_SHOWN, **paging)
    return await _tab(request, name, "versions", found=found, is_first_page=not paging)


@router.get("/versions/{number:int}")
async def version(request: Request, name: str, number: int) -> Response:
    rows = await _first_rows(request, name, versions={name: number})
    nearest = await read(request, "list_versions", name=name, before=number + 1, limit=1)
    written = next((each for each in nearest["versions"] if each["version"] == number), None)
    return await _tab(request, name, "version", number=number, written=written, rows=rows)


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
