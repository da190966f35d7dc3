"""With no verb, `sluicegate` reads verbs line by line: from a person, or from a pipe."""

import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress

from typer.core import TyperGroup

from cli.client.commands import Verb
from cli.client.errors import Refused
from cli.client.line_editing import editing
from cli.client.output import note, one_line, say
from cli.client.script import Script
from cli.client.session import Session
from cli.completion import Completions

_USAGE, _INTERRUPTED = 2, 130
_LEAVING = ("exit", "quit")
# SQL may stand without quotes after `query` and its options, and then keeps its own.
_BARE_SQL = re.compile(
    r"""(query\b[^'"]*?)\s((?:select|with|from|values|describe|summarize|pivot)\s.*)""", re.I
)


def open_shell(session: Session) -> int:
    """A script stops at the first command that fails, and ends with its exit code."""
    shell = _Shell(session)
    if not sys.stdin.isatty():
        script = Script([*shell.words, "sluicegate"])
        return next(
            filter(None, (shell.run(line, script) for line in _until_exit(iter(script)))), 0
        )
    say("Type a command without `sluicegate`. `help` lists them, Tab completes, Ctrl-D leaves.")
    with editing("shell", Completions(shell.verbs, shell.words, session.fresh_server)):
        for line in _until_exit(_typed_lines(session)):
            if shell.run(line) == _INTERRUPTED:
                say()  # the prompt would follow the ^C
    return 0


class _Shell:
    def __init__(self, session: Session) -> None:
        assert isinstance(session.command, TyperGroup)
        self._group = session.command
        self._options = ["-w", str(session.workspace), "-o", session.format]
        self.verbs = {
            name: verb for name, verb in self._group.commands.items() if isinstance(verb, Verb)
        }
        self.words = [*self.verbs, "help", *_LEAVING]

    def run(self, line: str, script: Script | None = None) -> int:
        try:
            words = _split(line.removeprefix("sluicegate "))
        except ValueError as error:
            note(f"{error}.")
            return _USAGE
        if words[0] == "help":
            words = [*words[1:2], "--help"]
        elif words[0] not in self.verbs and (
            words[0] in self._group.commands or words[0][:1] == "-"
        ):
            note(f"`{words[0]}` cannot start a line here. `help` lists the commands.")
            return _USAGE
        try:
            self._group.main([*self._options, *words], "sluicegate", obj=script)
        except SystemExit as ending:
            return int(ending.code or 0)
        return 0


def _split(line: str) -> list[str]:
    if bare := _BARE_SQL.fullmatch(line):
        return [*shlex.split(bare[1]), bare[2]]
    return shlex.split(line)


def _until_exit(lines: Iterator[str]) -> Iterator[str]:
    for line in map(str.strip, lines):
        if line in _LEAVING:
            return
        if line and not line.startswith("#"):
            yield line


def _typed_lines(session: Session) -> Iterator[str]:
    while True:
        where = "sluicegate"
        with suppress(Refused, OSError):
            where = session.fresh_server().url.partition("://")[2]
        try:
            yield input(f"{one_line(where)}> ")
        except KeyboardInterrupt:
            say()
        except EOFError:
            say()
            return
