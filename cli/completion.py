"""What Tab offers in the shell: verbs, their options, files, and the names on the server."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cli.client import kinds
from cli.client.errors import Refused
from cli.client.server import Server

_RUNNING = (kinds.SYNC, kinds.PIPELINE, kinds.APP)
_NAMES_AFTER: Mapping[str, Sequence[kinds.Kind]] = {
    **dict.fromkeys(("get", "delete"), kinds.RESOURCES),
    **dict.fromkeys(("query", "upload", "download", "changes"), (kinds.DATASET,)),
    **dict.fromkeys(("test", "discover"), (kinds.CONNECTION,)),
    **dict.fromkeys(("start", "pause", "resume", "stop", "metrics"), (kinds.SYNC,)),
    **dict.fromkeys(("status", "logs"), _RUNNING),
    **dict.fromkeys(("deploy", "preview"), (kinds.PIPELINE,)),
    "run": (kinds.PIPELINE, kinds.APP),
}


@dataclass(frozen=True)
class Completions:
    verbs: Mapping[str, Any]
    first_words: Sequence[str]
    server: Callable[[], Server]

    def __call__(self, before: list[str], begun: str) -> Iterator[str]:
        if before in ([], ["help"]):
            yield from self.first_words
        elif verb := self.verbs.get(before[0]):
            with suppress(Refused, OSError):
                yield from self._after(verb, before, begun)

    def _after(self, verb: Any, before: list[str], begun: str) -> Iterator[str]:
        options = {
            name: each
            for each in verb.params
            for name in (*each.opts, *each.secondary_opts)
            if name.startswith("-")
        }
        awaited = options.get(before[-1])
        if awaited and not awaited.is_flag:
            described = awaited.type_descriptor
            yield from _files(begun) if described.is_path else described.choices or ()
        elif begun.startswith("-"):
            yield from options
        elif before == ["upload"] or (len(before) == 1 and verb.params[0].type_descriptor.is_path):
            yield from _files(begun)
        elif before == ["ls"]:
            yield from (kind.plural for kind in kinds.KINDS)
        elif before == ["call"]:
            paths = self.server().request("GET", "/openapi.json")["paths"]
            yield from (path.removeprefix("/api/") for path in paths if path.startswith("/api/"))
        else:
            among = _NAMES_AFTER.get(before[0], ())
            named = [kind for kind in kinds.KINDS if among and kind.name == before[-1]]
            yield from (each["name"] for _, each in kinds.everything(self.server(), named or among))


def _files(begun: str) -> Iterator[str]:
    folder = begun[: begun.rfind("/") + 1]
    for path in Path(folder).iterdir():
        yield f"{folder}{path.name}{'/' if path.is_dir() else ''}"
