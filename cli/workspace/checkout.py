"""Sending workspace files with the evidence that they know the server's last edit."""

import json
from collections.abc import Iterable
from contextlib import suppress

from cli.client.errors import Json, Refused
from cli.client.output import note
from cli.client.server import Server
from cli.workspace.files import Folder, replace_text
from cli.workspace.git import Git

MEMORY = ".sluicegate-seen"


class Checkout:
    """It remembers the version that each file last applied or exported, and at which commit."""

    def __init__(self, folder: Folder, server: Server) -> None:
        self.folder, self._server, self._git = folder, server, Git(folder.root)
        # The nearest one above, so that it makes no difference from where a file is applied.
        start = folder.chosen if folder.chosen.is_dir() else folder.chosen.parent
        above = (each for each in (start, *start.parents) if (each / MEMORY).is_dir())
        self._home = next(above, folder.root)
        self._file = self._home / MEMORY / "versions.json"

    def call(self, operation: str, **arguments: object) -> Json:
        """Git's history is read only for the files that the server cannot place without it."""
        arguments |= {"files": self._files(), "variables": self.folder.variables()}
        try:
            result = self._server.call(operation, **arguments)
            doubted = [each["path"] for each in result["resources"] if each.get("conflict")]
            if not (earlier := self._earlier(doubted)):
                return result
        except Refused as refusal:
            faults = refusal.problem.get("faults", ())
            codes = ("STALE", "LOCAL_EDITS")
            if not (earlier := self._earlier(f["path"] for f in faults if f["code"] in codes)):
                raise
        return self._server.call(operation, **arguments, earlier=earlier)

    def remember(self, resources: Iterable[Json]) -> None:
        seen = self._seen()
        for each in resources:
            versions = seen.setdefault(self._place(each["path"]), {})
            server = each["version"].partition("-")[0]
            versions[f"{each['kind']}/{each['name']} {server}"] = [each["version"], self._git.head]
        try:
            replace_text(self._file, json.dumps(seen, indent=1))
            (self._file.parent / ".gitignore").write_text("*\n")
        except OSError as error:
            note(f"Could not write {self._file}, so the next apply may need --force: {error}")

    def _seen(self) -> dict[str, dict[str, list[str]]]:
        with suppress(FileNotFoundError, ValueError):
            return dict(json.loads(self._file.read_bytes()))
        return {}

    def _place(self, name: str) -> str:
        path = self.folder.root / name
        return (
            path.relative_to(self._home) if path.is_relative_to(self._home) else path
        ).as_posix()

    def _files(self) -> list[Json]:
        seen, files = self._seen(), self.folder.files()
        for file in files:
            file |= {"seen": {}, "is_in_git": file["path"] in self._git.committed}
            for key, (version, commit) in seen.get(self._place(file["path"]), {}).items():
                if self._git.descends_from(commit):  # or it was seen on another branch
                    file["seen"].setdefault(key.partition(" ")[0], []).append(version)
        return files

    def _earlier(self, doubted: Iterable[str]) -> list[list[Json]]:
        return [
            [{"path": path, "text": text} for path, text in texts.items()]
            for name in dict.fromkeys(doubted)
            if name in self._git.committed
            for sql in [self.folder.sql_named_in(self.folder.texts[name])]
            for texts in self._git.versions([name, *sql])
        ]
