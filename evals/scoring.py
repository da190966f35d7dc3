"""Scoring a trial by the data and the state that it left, never by wording or SQL text."""

from collections.abc import Awaitable, Callable, Sequence
from decimal import Decimal, InvalidOperation

from assistant.entries import Json
from core.errors import Refusal
from evals.transcript import Expected, Transcript

Call = Callable[[str, Json], Awaitable[Json]]


async def end_state_faults(expected: Expected, frames: Sequence[Json], call: Call) -> list[str]:
    faults = []

    def compare(subject: str, found: object, wanted: object) -> None:
        if _plain(found) != _plain(wanted):
            faults.append(f"{subject}: expected {wanted}, found {found}")

    decided = [str(frame["state"]) for frame in frames if frame["type"] == "decision"]
    compare("decisions", decided, list(map(str, expected.decisions)))
    for query in expected.queries:
        try:
            compare(query.sql, (await call("query", {"sql": query.sql}))["rows"], query.rows)
        except Refusal as refusal:
            faults.append(f"{query.sql}: {refusal.message}")
    if expected.datasets is not None:
        names = [dataset["name"] for dataset in (await call("list_datasets", {}))["datasets"]]
        compare("datasets", names, sorted(expected.datasets))
    existing = {pipeline["name"] for pipeline in (await call("list_pipelines", {}))["pipelines"]}
    for name, fields in expected.pipelines.items():
        details = await call("get_pipeline", {"name": name}) if name in existing else None
        found = details and {field: details.get(field) for field in fields or ["name"]}
        compare(f"pipeline {name}", found, fields)
    return faults


def replay_faults(transcript: Transcript, frames: Sequence[Json], replies_played: int) -> list[str]:
    """A replay that strays from its recording no longer tests what it was written to test."""
    faults = []
    errors = [
        frame["error"]["code"] for frame in frames if frame["type"] == "tool" and "error" in frame
    ]
    if errors != transcript.expect.replay_errors:
        faults.append(f"tool errors: expected {transcript.expect.replay_errors}, found {errors}")
    if replies_played != len(transcript.replies):
        faults.append(f"{replies_played} of {len(transcript.replies)} recorded replies were played")
    return faults


def _plain(value: object) -> object:
    """So that 12.5 equals "12.50", and a YAML date equals its ISO text."""
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, bool | dict):
        return value
    try:
        return Decimal(str(value))
    except InvalidOperation:
        return str(value)
