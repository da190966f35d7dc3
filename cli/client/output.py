"""Printing. Text from the server is never markup, and never reaches a terminal as a command."""

import json
import os
import re
from typing import Any

import typer

from cli.client.errors import Json
from cli.client.progress import Progress

# What JSON leaves as it is: DEL, C1 controls, marks that reorder or break a line, lone surrogates.
_BEYOND_JSON = r"\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE_IN_JSON = re.compile(f"[{_BEYOND_JSON}]")
_UNSAFE_IN_LINE = re.compile(rf"[\x00-\x1f{_BEYOND_JSON}]")
_UNSAFE_IN_TEXT = re.compile(rf"[\x00-\x08\x0b-\x1f{_BEYOND_JSON}]")


def harmless(text: str) -> str:
    """Spells out control characters, apart from tabs and line breaks."""
    return _UNSAFE_IN_TEXT.sub(_spelled_out, text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return _UNSAFE_IN_LINE.sub(_spelled_out, text)


def _spelled_out(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()


def say(text: str = "", *, err: bool = False, nl: bool = True, **style: Any) -> None:
    """`style` is that of `typer.style`, and is left out unless a terminal shows it."""
    text = harmless(text)
    is_styled = any(style.values()) and not os.environ.get("NO_COLOR")
    typer.echo(typer.style(text, **style) if is_styled else text, err=err, nl=nl)


def note(text: str) -> None:
    """A remark beside the result. It goes to stderr, which keeps a pipe's content clean."""
    say(text, err=True, fg="yellow")


def print_json(value: object, *, err: bool = False, indent: int | None = 2) -> None:
    """With no `indent` it is one line, for verbs that print as things happen."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    typer.echo(_UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text), err=err)


def print_problem(problem: Json, *, as_json: bool = False) -> None:
    if as_json:
        print_json({"error": problem}, err=True, indent=None)
        return
    say(f"{problem['code']}: {problem['message']}", err=True, fg="red")
    if hint := problem.get("hint"):
        say(hint, err=True)


def print_diff(unified: str) -> None:
    colours = {"+": "green", "-": "red", "@": "cyan"}
    for line in unified.removesuffix("\n").split("\n"):
        say(line, fg=colours.get(line[:1]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def waiting(what: str) -> Progress:
    return Progress(one_line(what))
