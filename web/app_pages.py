"""The pages of apps, and the files of their types' own screens."""

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

from assistant.entries import Json
from core.apps.app_type import installed_types, require_type
from core.apps.definition import AppDefinition
from web.page_reads import attempt, draw, read
from web.refusals import NotFound
from web.schema_fields import schema_fields

RUNS_SHOWN, MOST_RUNS_SHOWN = 25, 1000

router = APIRouter()


@router.get("/apps")
async def apps(request: Request) -> Response:
    return await draw(
        "apps/apps.html",
        schema_fields=schema_fields,
        is_adding="new" in request.query_params,
        **await read(request, "list_apps"),
        **await read(request, "list_app_types"),
        **await read(request, "list_datasets"),
    )


async def _tab(request: Request, name: str, tab: str, runs: int = RUNS_SHOWN) -> Response:
    found = await read(request, "get_app", name=name)
    categories = (await read(request, "list_app_types"))["categories"].values()
    kinds = {kind["type"]: kind for group in categories for kind in group}
    kind = kinds.get(found["type"])  # its package may have been uninstalled
    published = await read(request, "get_app_outputs", name=name)
    return await draw(
        f"apps/{tab}.html",
        app=found,
        kind=kind,
        settings=kind and schema_fields(kind["settings"], found["definition"]["settings"]),
        published=published,
        screen=kind and _screen(AppDefinition(**found["definition"]), published),
        short_history=RUNS_SHOWN,
        **await read(request, "list_runs", app=name, limit=runs),
        **await read(request, "list_datasets"),
    )


@router.get("/apps/{name}")
async def result(request: Request, name: str) -> Response:
    return await _tab(request, name, "result")


@router.get("/apps/{name}/settings")
async def configuration(request: Request, name: str) -> Response:
    return await _tab(request, name, "configuration")


@router.get("/apps/{name}/runs")
async def runs(request: Request, name: str, history: str = "") -> Response:
    return await _tab(request, name, "runs", MOST_RUNS_SHOWN if history == "long" else RUNS_SHOWN)


def _screen(definition: AppDefinition, published: Json) -> Json | None:
    """What js/app_screen.js needs to draw it."""
    if not (folder := require_type(definition.type).screen):
        return None
    return {
        "name": definition.name,
        "folder": f"/app-types/{definition.type}/screen",
        "styled": (folder / "screen.css").is_file(),
        "outputs": definition.output_datasets,
        **published,
    }


@router.post("/apps/{name}/preview")
async def input_preview(request: Request, name: str, query: str) -> Response:
    sql = (await request.form(max_files=0)).get("sql")
    outcome = await attempt(request, "preview_app_input", name=name, query=query, sql=sql)
    return await draw("apps/preview.html", query=query, **outcome)


@router.post("/panel/next-times")
async def next_times(request: Request) -> Response:
    form = await request.form(max_files=0)
    asked = {name: str(form.get(name, "")).strip() for name in ("cron", "time_zone")}
    outcome = await attempt(request, "preview_schedule", **asked)
    return await draw("apps/next_times.html", **asked, **outcome)


@router.get("/app-types/{type_name}/screen/{path:path}")
async def screen_file(request: Request, type_name: str, path: str) -> Response:
    kind = installed_types().get(type_name)
    if not kind or not kind.screen:
        raise NotFound
    files = StaticFiles(directory=kind.screen, check_dir=False)
    return await files.get_response(path, request.scope)
