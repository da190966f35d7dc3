"""The API's results as people read them."""

from collections.abc import Sequence
from datetime import datetime

from cli.client.errors import Json
from cli.client.output import counted, note
from cli.client.tables import as_text, print_table

# Of lists with more fields than fit on a line.
COLUMNS = {
    "changes": ("change_id", "at", "applied_by", "undoable", "summary"),
    "runs": ("id", "pipeline", "app", "state", "trigger", "queued_at", "rows_written", "error"),
}


def heading(field: str) -> str:
    return field.replace("_", " ").capitalize()


def clock(moment: str) -> str:
    """In this machine's time zone."""
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M:%S}"


def readable(field: str, value: object) -> object:
    match value:
        case bool():
            return "yes" if value else "no"
        case str() if field == "at" or field.endswith("_at"):
            return clock(value)
        case list():
            return ", ".join(map(as_text, value))
        case {"code": code, "message": message}:
            return f"{code}: {message}"
    return value


def as_rows(records: Sequence[Json], fields: Sequence[str]) -> tuple[list[str], list[list[object]]]:
    rows = [[readable(field, record.get(field)) for field in fields] for record in records]
    return [heading(field) for field in fields], rows


def column_names(result: Json) -> list[str]:
    return [column["name"] for column in result["columns"]]


def print_result_rows(result: Json) -> None:
    """Of a query, a preview or a sample."""
    print_table(column_names(result), result["rows"], null="NULL")


def note_if_cut(result: Json, advice: str = "") -> None:
    if result["truncated"]:
        note(f"Cut after {counted(len(result['rows']), 'row')}: there are more. {advice}".strip())


def print_warnings(warnings: Sequence[Json]) -> None:
    for warning in warnings:
        note(f"Warning: {in_words(warning)}")


def in_words(problem: Json) -> str:
    return " ".join(filter(None, (problem["message"], problem.get("hint"))))


def run_outcome(run: Json) -> str:
    subject = f"Run {run['id']} of `{run['pipeline'] or run['app']}`"
    if run["state"] in ("Completed", "Succeeded"):
        return f"{subject} wrote {counted(run['rows_written'] or 0, 'row')}."
    return f"{subject}: {run['state']}.{' It wrote nothing.' if is_at_rest(run) else ''}"


def is_at_rest(run: Json) -> bool:
    return bool(run["finished_at"]) or run["state"] == "Paused"
