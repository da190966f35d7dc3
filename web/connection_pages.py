"""The pages of connections."""

from typing import NamedTuple

from fastapi import APIRouter, Request, Response

from assistant.entries import Json
from assistant.service import OPERATIONS
from core.sources.connectors.installed import require_connector
from web.api import context_of
from web.page_reads import attempt, draw, read
from web.schema_fields import SchemaField, schema_fields

TABLES_SHOWN = 200

router = APIRouter()


class ConfigField(NamedTuple):
    field: SchemaField
    control: str  # `secret`, `lines`, `multiline`, or none for a setting's usual one
    lines: list[str]


@router.get("/connections")
async def connections(request: Request, connector: str = "postgresql") -> Response:
    if "new" in request.query_params:
        return await _form(request, "create_connection", connector, None)
    listing = await attempt(request, "list_connections")  # viewers pass on to the other sources
    return await draw("connections/list.html", kinds=await _kinds(request), **listing)


@router.get("/connections/{name}")
async def connection(request: Request, name: str) -> Response:
    found = await read(request, "get_connection", name=name)
    kind = (await _kinds(request)).get(found["connector"])
    return await draw("connections/connection.html", connection=found, kind=kind)


@router.get("/connections/{name}/edit")
async def edit_connection(request: Request, name: str) -> Response:
    found = await read(request, "get_connection", name=name)
    return await _form(request, "update_connection", found["connector"], found)


@router.get("/connections/{name}/tables")
async def tables(request: Request, name: str, contains: str = "") -> Response:
    outcome = await attempt(request, "discover_tables", connection=name)
    found = outcome["found"]["tables"] if outcome["found"] else []
    matching = [each for each in found if contains.casefold() in each["name"].casefold()]
    return await draw(
        "connections/tables.html",
        tables=matching[:TABLES_SHOWN],
        total=len(matching),
        contains=contains,
        problem=outcome["problem"],
    )


async def _kinds(request: Request) -> dict[str, Json]:
    return {each["name"]: each for each in (await read(request, "list_connectors"))["connectors"]}


async def _form(request: Request, operation: str, connector: str, stored: Json | None) -> Response:
    OPERATIONS[operation].admit(context_of(request).caller)
    require_connector(connector)
    kinds = await _kinds(request)
    kind, config = kinds[connector], stored["config"] if stored else {}
    fields = [
        _config_field(kind, each, config) for each in schema_fields(kind["config_schema"], config)
    ]
    # A connector lists first what everyone must fill in.
    asked = (
        at for at, each in enumerate(fields, 1) if each.field.is_needed or each.control == "secret"
    )
    split = max(asked, default=len(fields))
    return await draw(
        "connections/form.html",
        operation=operation,
        kinds=kinds,
        kind=kind,
        stored=stored,
        usual=fields[:split],
        more=fields[split:],
    )


def _config_field(kind: Json, field: SchemaField, config: Json) -> ConfigField:
    described = kind["config_schema"]["properties"][field.name]
    if field.name in kind["secrets"]:
        return ConfigField(field, "secret", [])
    if described.get("items", {}).get("type") == "string":
        return ConfigField(field, "lines", config.get(field.name, described.get("default", [])))
    return ConfigField(field, "multiline" * (described.get("format") == "multiline"), [field.value])
