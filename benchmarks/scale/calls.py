"""The calls that are timed, by the door that they come through."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from benchmarks.scale.workspaces import Built, pipeline
from benchmarks.server import Api, Chat
from benchmarks.trial import BenchmarkFailed


class Kind(Enum):
    SMALL = "small operations"  # neither the answer nor the work need grow with the workspace
    LARGER = "lists, previews and deploys"  # as much as a page shows or does
    PAGE = "pages"


@dataclass(frozen=True)
class Call:
    door: str
    kind: Kind
    name: str
    make: Callable[[], object]  # gives what the user is shown
    shows: str  # a quick failure must not pass for a quick answer

    def check(self, answer: object) -> None:
        if self.shows not in (text := answer if isinstance(answer, str) else json.dumps(answer)):
            raise BenchmarkFailed(f"{self.name} by {self.door} lacks {self.shows}: {text[:2000]}")


_DRAFT = pipeline("draft", "SELECT country, sum(amount) AS total FROM few GROUP BY ALL", "few")
_WIDE_DRAFT = pipeline("draft", "FROM wide WHERE c0 > 1", "wide")
_TALL_DRAFT = pipeline("draft", "SELECT id, amount * 2 AS twice FROM tall", "tall")

# An operation, its arguments, and some text of its answer.
_SMALL_READS: list[tuple[str, dict[str, Any], str]] = [
    ("get_dataset", {"name": "few"}, "country"),
    ("get_dataset", {"name": "tall"}, "country"),
    ("get_dataset", {"name": "wide"}, "c4"),
    ("list_datasets", {"contains": "leaf"}, "leaf"),
    ("list_datasets", {"limit": 20}, "few"),
    ("list_versions", {"name": "leaf"}, "written_at"),
    ("get_pipeline", {"name": "leaf"}, "amount > 1"),
    ("list_pipeline_versions", {"name": "leaf"}, "amount >"),
    ("get_run", {"id": 1}, "Completed"),
    ("list_runs", {}, "Completed"),
    ("list_runs", {"pipeline": "leaf"}, "Completed"),
    ("list_runs", {"state": "Completed"}, "Completed"),
    ("list_runs", {"state": "Failed"}, "runs"),
    ("list_alerts", {}, "alerts"),
    ("query", {"sql": "SELECT country, sum(amount) FROM few GROUP BY ALL"}, "JP"),
    ("query", {"sql": "SELECT count(c0) FROM wide"}, "1000"),
    ("profile_dataset", {"name": "tall"}, "JP"),
]
_LARGER_READS: list[tuple[str, dict[str, Any], str]] = [
    ("list_datasets", {}, "few"),
    ("list_datasets", {"contains": "amount"}, "few"),
    ("list_pipelines", {}, "leaf"),
    ("get_lineage", {"name": "raw_0"}, "model_"),
    ("get_lineage", {"name": "everything"}, "raw_0"),
    ("get_lineage", {"name": "wide"}, "wide_copy"),
    ("profile_dataset", {"name": "wide"}, "c4"),
    ("query", {"sql": "FROM few"}, "JP"),
    ("query", {"sql": "FROM tall LIMIT 100"}, "JP"),
    ("query", {"sql": "FROM tall WHERE id = 777"}, "777"),
    ("query", {"sql": "FROM wide LIMIT 20"}, "c4"),
    ("preview_pipeline", _DRAFT, "JP"),
    ("preview_pipeline", _WIDE_DRAFT | {"limit": 20}, "c4"),
    ("preview_pipeline", _TALL_DRAFT, "twice"),
]
_ONLY_FOR_PEOPLE: list[tuple[Kind, str, dict[str, Any], str]] = [
    (Kind.SMALL, "list_audit_log", {}, "applied_by"),
    (Kind.SMALL, "list_conversations", {}, "/sql"),
    (Kind.SMALL, "check_query", {"sql": "SELECT amount FROM tall"}, "DECIMAL"),
    (Kind.SMALL, "check_pipeline", {"draft": _DRAFT}, "total"),
    (Kind.LARGER, "get_landscape", {}, "leaf"),
    (Kind.LARGER, "list_columns", {}, "c4"),
    (Kind.LARGER, "browse_dataset", {"name": "tall", "page": 10**7}, "JP"),
]
_PAGES = {
    "/": "leaf",
    "/?node=pipeline:leaf&tab=runs": "Completed",
    "/datasets": "few",
    "/pipelines": "leaf",
    "/pipelines/leaf": "amount",
    "/pipelines/wide_copy": "FROM wide",
    "/new/pipeline": "few",
    "/runs": "Completed",
    "/sql": "Find datasets",
    "/editor/datasets": "few",
    "/apps": "Pallet",
    "/sources": "Sources",
    "/settings/audit": "admin",
    "/panel/palette": "leaf",
    "/panel/conversations": "/sql",
    "/datasets/raw_0/lineage": "model_",
    "/datasets/everything/lineage": "raw_0",
    "/datasets/leaf/versions": "leaf",
    **{f"/datasets/{name}": "Updated" for name in ("tall", "wide")},
    **{f"/datasets/tall{tab}": "country" for tab in ("/rows", "/profile/computed")},
    "/datasets/tall/rows?page=10000000": "country",
    **{f"/datasets/wide{tab}": "c4" for tab in ("/rows", "/profile/computed", "/lineage")},
}


def _label(operation: str, arguments: dict[str, Any]) -> str:
    draft = arguments.get("draft", arguments)
    told = [draft["stages"][0]["sql"]] if "stages" in draft else arguments.values()
    return " ".join([operation, *map(str, told)])


def calls(api: Api, chat: Chat, built: Built) -> Iterator[Call]:
    yield Call("chat", Kind.LARGER, "open a conversation", partial(reopen, api, built), "ready")
    doors = {"HTTP": api.call, "MCP": api.call_tool, "chat": partial(_command, chat)}
    for door, send in doors.items():
        for kind, reads in ((Kind.SMALL, _SMALL_READS), (Kind.LARGER, _LARGER_READS)):
            for name, arguments, shows in reads:
                make = partial(send, name, **arguments)
                yield Call(door, kind, _label(name, arguments), make, shows)
    for kind, name, arguments, shows in _ONLY_FOR_PEOPLE:
        make = partial(api.call, name, **arguments)
        yield Call("HTTP", kind, _label(name, arguments), make, shows)
    yield from _changes(api, chat, built.few_rows)
    for path, shows in _PAGES.items():
        yield Call("pages", Kind.PAGE, path, partial(api.page, path), shows)


def _command(chat: Chat, operation: str, /, **arguments: Any) -> Any:
    chat.send("message", text=f"/{operation} {json.dumps(arguments)}")
    told = chat.until("tool")
    chat.until("turn_end")
    return told


def _changes(api: Api, chat: Chat, few_rows: Path) -> Iterator[Call]:
    numbers = count(100)

    def edited() -> dict[str, Any]:
        return pipeline("leaf", f"FROM few WHERE amount > {next(numbers)}", "few")

    def describe() -> Any:
        return api.call("describe_dataset", name="few", description=str(next(numbers)))

    def deploy(send: Callable[..., Any]) -> Any:
        [run] = send("deploy_changes", pipelines=[edited()])["run_ids"]
        return send("get_run", id=run, wait_seconds=60)

    def run_again() -> Any:
        return api.call(
            "get_run", id=api.call("start_run", pipeline="leaf")["run_id"], wait_seconds=60
        )

    def propose_and_confirm() -> Any:
        chat.send("message", text=f"/deploy_changes {json.dumps({'pipelines': [edited()]})}")
        card = chat.until("proposal")
        chat.until("turn_end")
        chat.send("confirm", proposal_id=card["proposal_id"])
        return chat.until("run")

    def upload() -> Any:
        return api.upload(few_rows, dataset="uploaded", mode="replace")

    yield Call("HTTP", Kind.SMALL, "describe_dataset", describe, "{}")
    for door, send in (("HTTP", api.call), ("MCP", api.call_tool)):
        save = partial(lambda send: send("update_pipeline", **edited()), send)
        yield Call(door, Kind.SMALL, "update_pipeline", save, "working_version")
        yield Call(door, Kind.LARGER, "deploy and run", partial(deploy, send), "Completed")
    yield Call("HTTP", Kind.LARGER, "start_run and wait", run_again, "Completed")
    yield Call("HTTP", Kind.LARGER, "upload", upload, "1000")
    yield Call("chat", Kind.LARGER, "propose, confirm and run", propose_and_confirm, "Completed")


def reopen(api: Api, built: Built) -> str:
    """It ends with the frame that says so."""
    with api.chat(built.conversations[0]):
        return "ready"
