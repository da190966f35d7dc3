"""What a card's templates need worked out from its preview and arguments."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from assistant.entries import Json
from assistant.service import OPERATIONS
from core.operations.plan import Preview

_RUN_CONTEXTS = ("initial_run_context", "run_context")


def whole_preview(stored: Json) -> Json:
    """With defaults for the fields that the release which stored it did not have."""
    return Preview.model_validate(stored).model_dump(mode="json")


def _with_parts(preview: Json) -> Iterator[Json]:
    yield preview
    for part in preview.get("parts", ()):
        yield from _with_parts(part)


class RowCounts(NamedTuple):
    added: int | None
    removed: int | None
    changed: int


def row_counts(counted: Json) -> RowCounts:
    """Of a preview or a difference. A changed row is not shown as added and removed as well."""
    added, removed = counted["rows_added"], counted["rows_removed"]
    changed = sum(
        (each.get("difference") or each).get("rows_changed") or 0 for each in _with_parts(counted)
    )
    if not changed or changed > min(added, removed):  # a key that repeats pairs nothing up
        return RowCounts(added, removed, 0)
    return RowCounts(added - changed, removed - changed, changed)


def destination_of(preview: Json, pipeline: str | None) -> str | None:
    for part in _with_parts(preview):
        definition = part.get("definition") or {}
        if definition.get("name") == pipeline and (destination := definition.get("destination")):
            return str(destination["dataset"])
    return None


def run_context_field(operation: str) -> str | None:
    fields = OPERATIONS[operation].arguments.model_fields if operation in OPERATIONS else {}
    return next((name for name in _RUN_CONTEXTS if name in fields), None)


def values_used(preview: Json) -> Json:
    contexts = filter(None, (part["run_context"] for part in _with_parts(preview)))
    return {name: value for context in contexts for name, value in context["run"].items()}


def missing_values(problem: Json) -> list[str]:
    is_missing = problem["code"] == "MISSING_RUN_VALUES"
    return re.findall(r"`run\.([^`]+)`", problem["message"]) if is_missing else []


class Query(NamedTuple):
    mark: str
    label: str
    sql: str


class Editable(NamedTuple):
    queries: list[Query]
    rest: str  # JSON, with each query's mark in its place


def editable(arguments: Json, without: str | None) -> Editable:
    """SQL is taken out of the JSON, in which it would be one escaped line."""
    queries: list[Query] = []

    def marked(value: Any, names: list[str]) -> Any:
        if isinstance(value, list):
            return [marked(each, names) for each in value]
        if not isinstance(value, dict):
            return value
        names = [*names, str(value.get("name") or value.get("type") or "")]
        if isinstance(sql := value.get("sql"), str):
            mark = f"(SQL {len(queries) + 1})"
            queries.append(Query(mark, " · ".join(filter(None, names)), sql))
            value = value | {"sql": mark}
        return {key: marked(each, names) for key, each in value.items()}

    rest = marked({key: each for key, each in arguments.items() if key != without}, [])
    return Editable(queries, json.dumps(rest, indent=2, ensure_ascii=False))
