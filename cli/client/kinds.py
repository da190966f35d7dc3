"""The kinds of thing that a server holds, and which of them a name means."""

import difflib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import typer

from cli.client.asking import ask, can_ask
from cli.client.errors import Json, Refused
from cli.client.server import Server


class Kind(NamedTuple):
    """Its operations are `list_<plural>`, `get_<name>` and `delete_<name>`, unless it says else."""

    name: str
    columns: tuple[str, ...]
    has_get: bool = True
    delete_verb: str = "delete"

    @property
    def plural(self) -> str:
        return f"{self.name}s"

    @property
    def words(self) -> str:
        return self.name.replace("_", " ")

    def listed(self, server: Server) -> list[Json]:
        found: list[Json] = server.call(f"list_{self.plural}")[self.plural]
        return found


CONNECTION = Kind("connection", ("connector", "address"))
SYNC = Kind("sync", ("observed_state", "read_mode", "connection", "target"))
DATASET = Kind("dataset", ("rows", "version", "tier", "updated_at"))
PIPELINE = Kind(
    "pipeline", ("last_run_state", "working_version", "deployed_version", "enabled", "produces")
)
APP = Kind("app", ("last_run_state", "type", "enabled"))
WEBHOOK = Kind("webhook", ("dataset", "path"), has_get=False)
FILE_PROCESSOR = Kind("file_processor", ("dataset", "folder", "enabled", "loaded", "set_aside"))
USER = Kind("user", ("role",), has_get=False)
KEY = Kind("key", ("scope", "created_at"), has_get=False, delete_verb="revoke")

# Users and keys are meant only where their kind is spelled out.
RESOURCES = (CONNECTION, SYNC, DATASET, PIPELINE, APP, WEBHOOK, FILE_PROCESSOR)
KINDS = (*RESOURCES, USER, KEY)


def kind_named(word: str, among: Sequence[Kind] = KINDS) -> Kind:
    for kind in among:
        if word.lower().replace("-", "_") in (kind.name, kind.plural):
            return kind
    raise typer.BadParameter(f"{word!r} is not one of {', '.join(kind.name for kind in among)}.")


def everything(server: Server, among: Sequence[Kind] = RESOURCES) -> Iterator[tuple[Kind, Json]]:
    """What the caller may list, of the kinds that this release of the server has."""
    for kind in among:
        try:
            yield from ((kind, each) for each in kind.listed(server))
        except Refused as refusal:
            if refusal.code not in ("FORBIDDEN", "UNKNOWN_OPERATION"):
                raise


def resolve(
    server: Server, words: Sequence[str], among: Sequence[Kind] = KINDS
) -> tuple[Kind, str]:
    """`words` is a name, or a kind and a name."""
    if len(words) > 2:
        raise typer.BadParameter("Give one name, with or without its kind before it.")
    name = words[-1]
    if len(words) == 2:
        return kind_named(words[0], among), name
    searched = [kind for kind in among if kind in RESOURCES]
    known = [(kind, each["name"]) for kind, each in everything(server, searched)]
    kinds = [kind for kind, each in known if each == name.lower()]
    if not kinds:
        close = difflib.get_close_matches(name.lower(), {each for _, each in known}, n=1)
        what = "nothing" if len(searched) == len(RESOURCES) else f"no {_either(searched)}"
        hint = f"Did you mean `{close[0]}`?" if close else "`sluicegate ls` lists what there is."
        raise Refused("NOT_FOUND", f"There is {what} named `{name}`.", hint)
    return kinds[0] if len(kinds) == 1 else _choose(name, kinds), name


def _choose(name: str, kinds: Sequence[Kind]) -> Kind:
    doubt = f"`{name}` may be the {_either(kinds)}."
    if can_ask():
        answer = ask(f"{doubt} Which?").lower().replace("_", " ")
        if len(chosen := [kind for kind in kinds if kind.words.startswith(answer)]) == 1:
            return chosen[0]
    raise Refused("AMBIGUOUS_NAME", doubt, f"Put the kind first, as in `{kinds[0].name} {name}`.")


def _either(kinds: Sequence[Kind]) -> str:
    *others, last = (kind.words for kind in kinds)
    return f"{', '.join(others)} or {last}" if others else last
