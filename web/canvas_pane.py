"""What the canvas's pane shows of the selected node."""

from fastapi import Request

from assistant.entries import Json
from core.errors import Refusal
from core.sources.syncs.definition import SyncDefinition
from web.page_reads import read

TABS = ("details", "config", "runs")
ROWS_SHOWN = 15


async def pane_of(request: Request, landscape: Json, node_id: str, tab: str) -> Json | None:
    nodes = {node["id"]: node for node in landscape["nodes"]}
    if not (node := nodes.get(node_id)):
        return None
    pane = {
        "node": node,
        "tab": tab if tab in TABS else TABS[0],
        "before": [
            nodes[each["source"]] for each in landscape["edges"] if each["target"] == node_id
        ],
        "after": [
            nodes[each["target"]] for each in landscape["edges"] if each["source"] == node_id
        ],
        "found": None,
        "problem": None,
    }
    try:
        if node["presence"] in ("real", "draft"):
            pane["found"] = found = await _look_up(request, node["kind"], node["name"])
            if tab == "runs" or (node["kind"], node["status"]) == ("pipeline", "Failed"):
                pane |= await _history(request, node["kind"], found)
    except Refusal as refusal:
        pane["problem"] = refusal.problem.model_dump()
    return pane


async def _look_up(request: Request, kind: str, name: str) -> Json:
    if kind == "sync":
        sync = await read(request, "get_sync", name=name)
        definition = SyncDefinition.model_validate(sync["definition"])
        return sync | {"definition": definition.model_dump(mode="json", exclude_defaults=True)}
    if kind != "webhook":
        return await read(request, f"get_{kind}", name=name)
    webhooks = (await read(request, "list_webhooks"))["webhooks"]
    return next((each for each in webhooks if each["name"] == name), {})


async def _history(request: Request, kind: str, found: Json) -> Json:
    """What has no runs of its own shows those of its producer, or else what was written."""
    match kind, found:
        case "pipeline" | "app", _:
            return await _runs(request, kind, found["name"])
        case "dataset", {"producer": str(pipeline)}:
            return await _runs(request, "pipeline", pipeline)
        case "dataset", {"app": str(app)}:
            return await _runs(request, "app", app)
        case ("dataset", {"kind": "materialized", "name": name}) | ("webhook", {"dataset": name}):
            return {"dataset": name} | await read(
                request, "list_versions", name=name, limit=ROWS_SHOWN
            )
        case "file_processor", _:
            return {"files": found["files"][:ROWS_SHOWN]}
        case "sync", _:
            return await read(request, "get_sync_logs", name=found["name"], limit=ROWS_SHOWN)
    return {}


async def _runs(request: Request, kind: str, name: str) -> Json:
    found = await read(request, "list_runs", limit=ROWS_SHOWN, **{kind: name})
    return found | {"owner": f"{kind}:{name}"}
