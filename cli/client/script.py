"""Commands that are piped into the shell."""

import sys
from collections.abc import Collection, Iterator


class Script:
    def __init__(self, verbs: Collection[str]) -> None:
        self._verbs = verbs
        self._put_back = ""

    def __iter__(self) -> Iterator[str]:
        while line := self._put_back or sys.stdin.readline():
            self._put_back = ""
            yield line

    def answer(self) -> str | None:
        """The next line, unless it is blank, a comment or a command, which stays to be run."""
        line = sys.stdin.readline()
        if (line.split() or ["#"])[0] in ("#", *self._verbs):
            self._put_back = line
            return None
        return line.rstrip("\r\n")
