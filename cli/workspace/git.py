"""What git knows about workspace files. Without git, or outside a repository, that is nothing."""

import io
import os
import subprocess
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from cli.workspace.files import decoded

COMMITS_SEARCHED = 30


class Git:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._ancestors: dict[str, bool] = {}

    @cached_property
    def head(self) -> str:
        return (self._run("rev-parse", "--verify", "--quiet", "HEAD") or b"").decode().strip()

    @cached_property
    def committed(self) -> set[str]:
        listing = self.head and self._run("ls-tree", "-r", "-z", "--name-only", "HEAD")
        return set(os.fsdecode(listing or b"").split("\0"))

    def descends_from(self, commit: str) -> bool:
        if not (commit and self.head) or commit == self.head:
            return True
        if commit not in self._ancestors:
            answer = self._run("merge-base", "--is-ancestor", "--end-of-options", commit, "HEAD")
            self._ancestors[commit] = answer is not None
        return self._ancestors[commit]

    def versions(self, names: Sequence[str]) -> Iterator[dict[str, str]]:
        """The files' texts at each commit that changed one, newest first."""
        log = self._run("rev-list", "--full-history", f"-{COMMITS_SEARCHED}", "HEAD", "--", *names)
        commits = (log or b"").decode().split()
        asked = "".join(f"{commit}:./{name}\n" for commit in commits for name in names)
        answers = io.BytesIO(self._run("cat-file", "--batch", given=os.fsencode(asked)) or b"")
        for _ in commits:
            texts = {}
            for name in names:
                if (size := answers.readline().rpartition(b" ")[2].strip()).isdigit():
                    texts[name] = decoded(answers.read(int(size) + 1)[:-1], "replace")
            yield texts

    def _run(self, *arguments: str, given: bytes = b"") -> bytes | None:
        command = ["git", "--literal-pathspecs", *arguments]
        try:
            done = subprocess.run(command, cwd=self._folder, input=given, capture_output=True)
        except FileNotFoundError:
            return None
        return None if done.returncode else done.stdout
