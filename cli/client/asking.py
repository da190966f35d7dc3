"""Questions for the person at the terminal. Text that was piped in or typed ahead answers none."""

import sys
from contextlib import suppress
from typing import Annotated

import typer

from cli.client.errors import Refused
from cli.client.output import one_line, say

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def drop_typed_ahead() -> None:
    with suppress(ImportError):  # Windows
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def ask(question: str) -> str:
    drop_typed_ahead()
    say(f"{question} ", err=True, nl=False, bold=True)
    return sys.stdin.readline().strip()


def ask_unseen(question: str) -> str:
    """It reads from the terminal itself, even if stdin is a pipe."""
    import getpass

    return getpass.getpass(f"{one_line(question)} ")


def require_consent(what_happens: str, yes: bool) -> None:
    if yes:
        return
    if not can_ask():
        raise Refused("NOT_CONFIRMED", what_happens, "Add -y to go ahead without being asked.")
    if ask(f"{what_happens} Go ahead? [y/N]").lower() not in ("y", "yes"):
        raise Refused("NOT_CONFIRMED", "Nothing was changed.")
