"""`ls`, `get` and `delete`, for things of any kind."""

from typing import Annotated

import typer

from cli.client.asking import Yes, require_consent
from cli.client.errors import Json, Refused
from cli.client.kinds import CONNECTION, DATASET, PIPELINE, Kind, everything, kind_named, resolve
from cli.client.output import counted, note, say
from cli.client.records import as_rows
from cli.client.session import Session

Target = Annotated[
    list[str], typer.Argument(metavar="[KIND] NAME", help="The kind is needed if two share a name.")
]


def ls(
    session: Session,
    kind: Annotated[
        str | None, typer.Argument(help="Such as datasets, pipelines, syncs, users or keys.")
    ] = None,
) -> None:
    """List what the server holds."""
    if kind:
        chosen = kind_named(kind)
        found = [(chosen, each) for each in chosen.listed(session.server)]
        table = as_rows([each for _, each in found], ("name", *chosen.columns))
    else:
        found = list(everything(session.server))
        table = ["Kind", "Name", "State"], [[*_named(*each), _state(*each)] for each in found]
    session.report_rows([_with_kind(*each) for each in found], *table)
    if not found and not kind and session.format == "table":
        note("There is nothing yet. `sluicegate upload FILE` makes a dataset.")


def get(session: Session, target: Target) -> None:
    """Show one thing as the server holds it, without its secrets."""
    from core.yaml_text import yaml_text

    kind, name = resolve(session.server, target)
    found = _with_kind(kind, _details(session, kind, name))
    shown = {field: value for field, value in found.items() if value not in (None, [], {}, "")}
    if kind is PIPELINE and found["deployed"] == found["working"]:
        del shown["deployed"]
    elif kind is CONNECTION:
        del shown["definition"]  # it repeats the rest
    session.report(found, lambda: say(yaml_text(shown).removesuffix("\n")))


def delete(session: Session, target: Target, yes: Yes = False) -> None:
    """Delete one thing. It asks first, except for a dataset or pipeline, which can come back."""
    kind, name = resolve(session.server, target)
    if kind not in (DATASET, PIPELINE):
        require_consent(f"Deleting the {kind.words} `{name}` cannot be undone.", yes)
    result = session.call(f"{kind.delete_verb}_{kind.name}", name=name)
    done = {"kind": kind.name, "name": name, "status": "DELETED"} | result
    session.report(done, f"Deleted the {kind.words} `{name}`.")


def _details(session: Session, kind: Kind, name: str) -> Json:
    if kind.has_get:
        return session.call(f"get_{kind.name}", name=name)
    for each in kind.listed(session.server):
        if each["name"].lower() == name.lower():
            return each
    raise Refused("NOT_FOUND", f"There is no {kind.words} named `{name}`.")


def _named(kind: Kind, found: Json) -> list[object]:
    return [kind.name, found["name"]]


def _with_kind(kind: Kind, found: Json) -> Json:
    """A dataset has a `kind` of its own, which becomes `dataset_kind`."""
    own = {f"{kind.name}_kind" if key == "kind" else key: value for key, value in found.items()}
    return {"kind": kind.name} | own


def _state(kind: Kind, found: Json) -> object:
    match found:
        case {"enabled": False}:
            return "Disabled"
        case {"deployed_version": None}:
            return "Not deployed"
        case {"rows": int(rows)}:
            return counted(rows, "row")
        case {"dataset": dataset}:
            return f"into {dataset}"
    return found.get(kind.columns[0])
