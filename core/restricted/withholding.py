"""Keeping a restricted dataset's values out of what a model or an agent is told.

Work is watched for any restricted dataset that it looks up. Its result then keeps only the fields
that are listed here as safe, so a new operation or field is withheld without anyone's care.
"""

import asyncio
from contextvars import ContextVar
from typing import Any, Self

from sqlalchemy import event
from sqlmodel import Session

from core.catalog.database import Catalog
from core.catalog.tables import Dataset
from core.errors import Problem, Refusal
from core.restricted.lineage import restricted_names

Json = dict[str, Any]

WITHHELD = "The values are withheld, because the data is restricted. Its readers can see them."
# Written by people or by the model, and passed on whole.
_AUTHORED = {
    "external",
    *("definition", "previous_definition", "working", "deployed", "description", "update_by"),
    *("source_warnings", "source_versions", "arguments", "column_descriptions", "path", "view"),
    "resources",
}
# Names, types, states and counts of what is stored. Containers are looked into.
_SAFE = {
    *("name", "type", "columns", "kind", "tier", "version", "restricted", "partition_by"),
    *("partitions", "producer", "updated_at", "updated_by", "overdue_since", "oldest_version"),
    *("published_as_delta", "datasets", "total", "versions", "action", "written_at", "written_by"),
    *("dataset", "column", "deleted_at", "next_before", "kept_until", "matching_columns"),
    *("null_share", "distinct", "approximate", "likely_keys", "keys", "sampled_rows", "cut_short"),
    *("pipelines", "working_version", "deployed_version", "enabled", "produces", "run_values"),
    *("run_unavailable", "next_run_at", "outdated_partitions", "last_backfill_id", "run_id"),
    *("run_ids", "id", "pipeline", "pipeline_version", "state", "trigger", "queued_at"),
    *("started_at", "finished_at", "rows_written", "subject", "raised_at", "summary", "parts"),
    *("downstream", "upstream", "source", "destination", "is_app", "untraced", "app", "outputs"),
    *("breaks", "checks_passed", "destructive", "undoable", "data_restored", "proposal_id"),
    *("warnings", "error", "reason", "label", "alternatives", "last_run_state", "run_state"),
    *("difference", "before", "after", "left_out"),
    *("sync", "desired_state", "observed_state", "commands", "reads", "writes", "revision"),
    *("connection", "target", "read_mode", "metrics", "errors", "lag_seconds", "tables", "phase"),
}
# The messages of these hold only names and types. Any other may quote a row.
_SAFE_CODES = (
    *("_NOT_FOUND", "INVALID_ARGUMENTS", "NAME_TAKEN", "STALE", "UNKNOWN_SOURCE", "_RUN_CONTEXT"),
    *("SCHEMA_MISMATCH", "SCHEMA_REPLACED", "DUPLICATE_COLUMN", "UNSUPPORTED_TYPE", "CANNOT_UNDO"),
    *("PIPELINE_CYCLE", "DATASET_HAS_PRODUCER", "DATASET_IN_USE", "DATASET_NOT_MATERIALIZED"),
    *("_WOULD_DUPLICATE", "_WOULD_LOSE_ROWS", "VERSION_NOT_KEPT", "UPSTREAM_RUN_FAILED"),
    *("ALL_NULL_COLUMN", "BREAKS_DOWNSTREAM", "DATA_NOT_RESTORED", "OVERWRITES_EVERYTHING"),
    *("NEEDS_REBUILD", "TAKES_OVER_DATASET", "APP_BUSY", "DATASET_RESTRICTED", "FORBIDDEN"),
)
_SAFE_UNTIL_ROWS_ARE_READ = ("INVALID_SQL", "SQL_NOT_ALLOWED")


def quotes_no_row(code: str) -> bool:
    return code.endswith(_SAFE_CODES)


class Watch:
    """Notes whether the work inside its `with` block looks up a restricted dataset."""

    met_restricted = False

    def __enter__(self) -> Self:
        self._token = _watch.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _watch.reset(self._token)

    async def result(self, catalog: Catalog, result: Json) -> Json:
        """Runs, alerts and syncs are judged one by one, by the name that they carry."""
        if self.met_restricted:
            return without_values(result)
        if not result.keys() & {"runs", "alerts", "pipeline", "syncs", "sync", "desired_state"}:
            return result

        def judge() -> Json:
            with catalog.read() as session:
                names = restricted_names(session)
            return dict(_where_named(result, names)) if names else result

        return await asyncio.to_thread(judge)

    def refusal(self, refusal: Refusal) -> Refusal:
        is_safe = quotes_no_row(refusal.code()) or (
            refusal.code() in _SAFE_UNTIL_ROWS_ARE_READ and not refusal.while_reading
        )
        if is_safe or not self.met_restricted or refusal.message == type(refusal).__doc__:
            return refusal
        return type(refusal)(hint=WITHHELD)


_watch: ContextVar[Watch | None] = ContextVar("watch", default=None)


@event.listens_for(Dataset, "load")
def notice(dataset: Dataset, _context: object = None) -> None:
    if dataset.restricted and (watch := _watch.get()):
        watch.met_restricted = True


def told_error(session: Session, owner: str, error: Problem) -> Problem:
    """The error of a pipeline's or an app's run, as a model may read it."""
    return (
        Problem(**_safe_part(error.model_dump())) if owner in restricted_names(session) else error
    )


def without_values(result: Json) -> Json:
    kept: Json = _safe_part(result)
    return kept if kept == _without_empty(result, kept) else kept | {"withheld": WITHHELD}


def _safe_part(value: Any) -> Any:
    match value:
        case list():
            return list(map(_safe_part, value))
        case {"code": str(code), "message": _} if not quotes_no_row(code):
            return Problem(code=code, message=WITHHELD).model_dump()
        case {"code": _, "message": _}:
            return value
        case {"columns": columns, "rows": list()}:
            others = {key: each for key, each in value.items() if key != "rows"}
            return _safe_part(others) | {"columns": columns, "rows": [], "truncated": False}
        case dict():
            return {
                key: each if key in _AUTHORED else _safe_part(each)
                for key, each in value.items()
                if key in _AUTHORED or key in _SAFE or (key == "rows" and isinstance(each, int))
            }
    return value


def _without_empty(result: Json, kept: Json) -> Json | None:
    """An empty table is noted too, or the lack of a note would tell that it was empty."""
    if isinstance(result.get("rows"), list):
        return None
    return {key: each for key, each in result.items() if each or key in kept}


def _where_named(value: Any, names: set[str]) -> Any:
    match value:
        case list():
            return [_where_named(each, names) for each in value]
        case {"pipeline": str(name)} | {"app": str(name)} | {"subject": str(name)} if name in names:
            return without_values(value)
        case {"sync": str(name)} | {"name": str(name), "desired_state": _} if name in names:
            return without_values(value)
        case dict():
            return {key: _where_named(each, names) for key, each in value.items()}
    return value
