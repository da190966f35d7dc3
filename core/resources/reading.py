"""From files to resources, and all that can be checked about them without a server."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from core.errors import InvalidArguments, NameTaken, did_you_mean, listed
from core.names import Named
from core.resources.documents import Document, File, read_documents
from core.resources.faults import Report
from core.resources.fields import fitted
from core.resources.formats import KINDS, Format, Key, format_named
from core.resources.yaml_reading import Budget


@dataclass
class Resource:
    key: Key
    document: Document
    definition: Any  # None if the document does not fit its kind

    @property
    def format(self) -> Format[Any]:
        return format_named(self.key.kind)

    @property
    def used(self) -> list[Key]:
        uses = self.format.uses(self.definition)
        connections = (Key("connection", name) for name in uses.connections)
        return [*connections, *(Key("dataset", name) for name in uses.reads)]


def read_resources(
    files: Sequence[File],
    variables: Mapping[str, str],
    report: Report,
    budget: Budget | None = None,
) -> list[Resource]:
    """In the order in which they are applied."""
    found: dict[Key, Resource] = {}
    for document in read_documents(files, variables, report, budget or Budget()):
        with document.checking("kind"):
            kind = _kind_of(document)
            definition = format_named(kind).read(document)
            if not (name := definition.name if definition else _name_of(document)):
                continue
            resource = Resource(Key(kind, name), document, definition)
            if (first := found.setdefault(resource.key, resource)) is not resource:
                said = f"The {first.key.title} is also defined at {first.document.where}."
                document.refuse(NameTaken(said, hint="Rename or remove one."), "name")
    return sorted(found.values(), key=lambda each: (each.format.rank, each.key))


def _kind_of(document: Document) -> str:
    given = str(document.tree.value.get("kind") or "").lower()
    if given not in KINDS:
        raise InvalidArguments(
            f"`{given}` is not a kind of resource." if given else "`kind` is missing.",
            hint=did_you_mean(given, KINDS) or f"The kinds are {listed(KINDS)}.",
        )
    return given


def _name_of(document: Document) -> str | None:
    with suppress(ValidationError):
        return fitted(Named, {"name": document.fields.get("name")}).name
    return None
