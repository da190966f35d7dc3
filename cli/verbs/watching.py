"""`status` and `logs`, for syncs, pipelines and apps."""

import time
from collections.abc import Iterator
from typing import Annotated

import typer

from cli.client.errors import Json
from cli.client.kinds import APP, PIPELINE, SYNC, Kind, everything, resolve
from cli.client.output import counted, one_line, print_json, say
from cli.client.records import as_rows, clock, in_words, is_at_rest, run_outcome
from cli.client.session import Session
from cli.client.tables import as_text
from cli.verbs.syncs import has_followed, raise_if_failed

_KINDS = (SYNC, PIPELINE, APP)
_SECONDS_BETWEEN_LOOKS = 0.5
_MOST_ENTRIES = 1000
_COLOURS = {"error": "red", "warning": "yellow"}


def status(
    session: Session,
    target: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KIND] [NAME]", help="A sync, pipeline or app. By default, all."),
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Print each change as it comes.")] = False,
) -> None:
    """Show the state of a sync, pipeline or app."""
    chosen = resolve(session.server, target, _KINDS) if target else None
    if watch:
        _watch(session, chosen)
        return
    states = _states(session, chosen)
    rows = [_brief(each) for each in states]
    fields = ("kind", "name", "state", "detail")
    session.report_rows(states[0] if chosen else states, *as_rows(rows, fields))


def logs(
    session: Session,
    target: Annotated[
        list[str], typer.Argument(metavar="[KIND] NAME", help="A sync, pipeline or app.")
    ],
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until Ctrl-C.")] = False,
    limit: Annotated[
        int, typer.Option(min=1, max=_MOST_ENTRIES, help="How many of the latest entries.")
    ] = 100,
) -> None:
    """Show a sync's log, or how the runs of a pipeline or app ended."""
    kind, name = resolve(session.server, target, _KINDS)
    read = _sync_entries if kind is SYNC else _run_entries
    entries = read(session, kind, name, limit, follow)
    if session.format != "table" and not follow:
        found = list(entries)
        session.report_rows(found, *as_rows(found, ("at", "level", "message")))
        return
    for entry in entries:
        if session.format == "json":
            print_json(entry, indent=None)
        else:
            line = f"{clock(entry['at'])}  {entry['level']:7}  {one_line(entry['message'])}"
            say(line, fg=_COLOURS.get(entry["level"].lower()))


def _watch(session: Session, chosen: tuple[Kind, str] | None) -> None:
    """Until Ctrl-C, or one sync comes to its end. In a script, only until all have settled."""
    printed: dict[tuple[str, str], Json] = {}
    while True:
        states = _states(session, chosen)
        for state in states:
            brief = _brief(state)
            if printed.get(key := (state["kind"], state["name"])) == brief:
                continue
            printed[key] = brief
            if session.format == "json":
                print_json(state, indent=None)
            else:
                say(one_line("  ".join(filter(None, (time.strftime("%X"), *brief.values())))))
        is_one_sync = chosen and chosen[0] is SYNC
        has_ended = is_one_sync and states[0]["observed_state"] in (
            "COMPLETED",
            "FAILED",
            "STOPPED",
        )
        if (session.script or has_ended) and all(map(_has_settled, states)):
            if is_one_sync:
                raise_if_failed(states[0])
            return
        time.sleep(_SECONDS_BETWEEN_LOOKS)


def _states(session: Session, chosen: tuple[Kind, str] | None) -> list[Json]:
    if chosen:
        kind, name = chosen
        state = {"kind": kind.name} | session.call(f"get_{kind.name}", name=name)
        return [state if kind is SYNC else _with_last_run(session, state)]
    states = ({"kind": kind.name} | each for kind, each in everything(session.server, _KINDS))
    return [
        _with_last_run(session, each) if each.get("last_run_state") == "Failed" else each
        for each in states
    ]


def _with_last_run(session: Session, state: Json) -> Json:
    runs = session.call("list_runs", limit=1, **{state["kind"]: state["name"]})["runs"]
    return state | {"last_run_state": runs[0]["state"], "last_run": runs[0]} if runs else state


def _has_settled(state: Json) -> bool:
    if state["kind"] != SYNC.name:
        return "last_run" not in state or is_at_rest(state["last_run"])
    return has_followed(state) and (bool(state["error"]) or not _tables_to_copy(state))


def _tables_to_copy(sync: Json) -> list[str]:
    """A single snapshot is not over until the sync has completed."""
    at_rest = "copied" if sync["next_run_at"] else "changes"
    tables = sync.get("tables", ()) if sync["observed_state"] == "RUNNING" else ()
    return [table["name"] for table in tables if table["phase"] != at_rest]


def _brief(state: Json) -> Json:
    details = []
    if state["kind"] == SYNC.name:
        word, problem = state["observed_state"], state["error"]
        if not has_followed(state):
            details.append(f"to become {state['desired_state']}")
        if left := _tables_to_copy(state):
            details.append(f"copying {counted(len(left), 'table')}")
        if state.get("changed_since_start"):
            details.append("changed since its start")
        if "metrics" in state:
            details.append(counted(state["metrics"]["rows"], "row"))
    else:
        word, problem = state.get("last_run_state") or "No runs", None
        if run := state.get("last_run"):
            details, problem = [f"run {run['id']}"], run["error"]
        if state.get("deployed_version", True) is None:
            details.append("not deployed")
        if not state["enabled"]:
            details.append("disabled")
    if state.get("next_run_at"):
        details.append(f"next at {clock(state['next_run_at'])}")
    if problem:
        details.append(f"{problem['code']}: {problem['message']}")
    return {
        "kind": state["kind"],
        "name": state["name"],
        "state": word,
        "detail": ", ".join(details),
    }


def _sync_entries(session: Session, _: Kind, name: str, limit: int, follow: bool) -> Iterator[Json]:
    asked: Json = {"limit": limit}
    while True:
        entries = session.call("get_sync_logs", name=name, **asked)["entries"]
        yield from entries
        if not follow:
            return
        after = entries[-1]["id"] if entries else asked.get("after_id", 0)
        asked = {"after_id": after, "limit": _MOST_ENTRIES, "wait_seconds": 30}


def _run_entries(
    session: Session, kind: Kind, name: str, limit: int, follow: bool
) -> Iterator[Json]:
    """An entry for each run, and another whenever its state is seen to have changed."""
    states: dict[int, str] = {}
    first, count = None, limit
    while True:
        runs = session.call("list_runs", limit=count, **{kind.name: name})["runs"][::-1]
        if first is None:
            first, count = runs[0]["id"] if runs else 0, _MOST_ENTRIES
        yield from (
            _entry(run)
            for run in runs
            if run["id"] >= first and states.get(run["id"]) != run["state"]
        )
        states = {run["id"]: run["state"] for run in runs}
        if not follow:
            return
        time.sleep(2 * _SECONDS_BETWEEN_LOOKS)


def _entry(run: Json) -> Json:
    values = (
        f"{name}={as_text(value, 'null')}" for name, value in run["run_context"]["run"].items()
    )
    message = f"{run_outcome(run)} ({', '.join((run['trigger'], *values))})"
    if error := run["error"]:
        message += f" {error['code']}: {in_words(error)}"
    at = run["finished_at"] or run["started_at"] or run["queued_at"]
    return {"at": at, "level": "error" if error else "info", "message": message, "run": run}
