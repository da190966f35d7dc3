"""Prints the conversation as its frames arrive."""

from cli.client.errors import Json
from cli.client.output import one_line, print_problem, say
from cli.client.records import (
    COLUMNS,
    as_rows,
    in_words,
    note_if_cut,
    print_result_rows,
    print_warnings,
    run_outcome,
)
from cli.client.tables import as_text, print_fields, print_table
from core.yaml_text import yaml_text

COMMANDS = {
    "/cards": "Show the cards that wait, to decide them",
    "/again": "Propose the last stale or expired card again",
    "/exit": "Leave. The conversation and its cards are kept",
}
_ROWS_OF_A_LOOK = 10


class Transcript:
    def __init__(self) -> None:
        self._open_reply: int | None = None

    @property
    def is_mid_line(self) -> bool:
        return self._open_reply is not None

    def end_line(self) -> None:
        if self.is_mid_line:
            say()
        self._open_reply = None

    def print(self, frame: Json, summary: str) -> None:
        """`summary` is that of the card which the frame is about."""
        if frame["type"] != "text" or frame["reply"] != self._open_reply:
            self.end_line()
        match frame["type"]:
            case "text":
                self._open_reply = frame["reply"]
                say(frame["text"], nl=False)
            case "message":
                say(f"> {frame['text']}", bold=True)
            case "tool":
                _print_tool(frame)
            case "decision":
                _print_decision(frame, summary)
            case "run":
                say(run_outcome(frame["run"]), fg="red" if frame["run"]["error"] else "green")
                if frame["run"]["error"]:
                    print_problem(frame["run"]["error"])
            case "error":
                print_problem(frame)
            case "compacted":
                say("From here on, the model has only an outline of what came before.", dim=True)


def _print_decision(frame: Json, summary: str) -> None:
    state = frame["state"]
    colour = {"applied": "green", "failed": "red", "stale": "yellow", "expired": "yellow"}.get(
        state
    )
    say(f"{state.capitalize()}: {one_line(summary)}", fg=colour)
    if error := frame.get("error"):
        say(error["message"] if colour == "yellow" else in_words(error))
    if colour == "yellow":
        say("/again proposes it again.", dim=True)
    if frame.get("undoable"):
        say(f"/undo {frame['change_id']} proposes to undo it.", dim=True)


def _print_tool(frame: Json) -> None:
    given, found, was_asked_for = (
        frame.get("arguments", {}),
        frame.get("result"),
        frame["by_command"],
    )
    if not was_asked_for:
        subject = as_text(given.get("sql") or given.get("name") or given.get("pipeline"))
        say(one_line(f"[{frame['name']}] {' '.join(subject.split())}"), dim=True)
    if error := frame.get("error"):
        print_problem(error)
    elif found and frame["name"] == "help":
        print_table(["Command", "What it does"], [*found["rows"], *COMMANDS.items()])
    elif found and "truncated" in found:
        if not was_asked_for and "chart" not in found and len(found["rows"]) > _ROWS_OF_A_LOOK:
            found = found | {"rows": found["rows"][:_ROWS_OF_A_LOOK], "truncated": True}
        print_warnings(found.get("warnings", []))
        print_result_rows(found)
        note_if_cut(found)
    elif found and was_asked_for:
        _print_any(found)


def _print_any(result: Json) -> None:
    for name, value in result.items():
        match value:
            case [dict() as first, *_]:
                plain = [field for field, each in first.items() if not isinstance(each, dict)]
                fields = COLUMNS.get(name, plain)
                print_table(
                    *as_rows(value, [f for f in fields if any(row.get(f) for row in value)])
                )
            case dict() | list():
                say(yaml_text({name: value}).removesuffix("\n"))
            case _ if value is not None:
                print_fields([(f"{name}:", value)])
