"""How a server compares, stores and exports a kind of resource."""

import hashlib
import json
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property
from importlib import import_module
from typing import Any, ClassVar, NamedTuple

from sqlmodel import Session

from core.operations.definition import Context, Operation
from core.operations.plan import Effect
from core.resources.documents import Document, Json
from core.resources.formats import PACKAGES, D, Format, Key, trimmed, writers_in

_PROSE = ("sql", "predicate", "description")


@dataclass(frozen=True)
class Batch:
    """The server, with every definition as it will be once the files are applied."""

    context: Context
    definitions: Mapping[Key, Any]
    planned: dict[Key, Sequence[Effect]] = field(default_factory=dict)  # so far, in order of rank

    @cached_property
    def writers(self) -> dict[str, Key]:
        return writers_in(self.definitions)


class Secrets(NamedTuple):
    """How those that a file gives compare with the stored ones. No digest covers them."""

    changed: list[str]
    stored_at: datetime | None


class Kind(Format[D]):
    listed_by: ClassVar[Operation]  # whoever may call it may see these definitions

    @abstractmethod
    def stored(self, session: Session) -> list[D]: ...

    def settled(self, wanted: D, current: D | None, batch: Batch) -> D:
        """With what the file leaves to the server filled in."""
        return wanted

    def plain(self, definition: D) -> Json:
        """With no default and no secret."""
        return definition.model_dump(mode="json", exclude_defaults=True)

    def exported(self, current: D, replaced: Document | None, batch: Batch) -> Json:
        return self.plain(current)

    def canonical(self, definition: D) -> Json:
        canonical: Json = _trimmed(self.plain(definition))
        return canonical

    def digest(self, definition: D) -> str:
        text = json.dumps(self.canonical(definition), sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    def secrets(self, wanted: D, batch: Batch) -> Secrets | None:
        return None

    def is_blank(self, current: D, batch: Batch) -> bool:
        """Whether nobody has said anything that a file could overwrite."""
        return False

    @abstractmethod
    def needs(self, wanted: D, current: D | None) -> Sequence[Operation]:
        """The operations that the caller would have to call instead."""

    @abstractmethod
    def plan(self, wanted: D, current: D | None, batch: Batch) -> Sequence[Effect]: ...

    def remark(self, wanted: D, current: D | None, batch: Batch) -> str | None:
        """What the person should know once it is applied."""
        return None


@cache
def kind_named(name: str) -> Kind[Any]:
    kind: Kind[Any] = import_module(f"{PACKAGES[name]}.{name}_kind").KIND
    return kind


def _trimmed(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_trimmed, value))
    if not isinstance(value, dict):
        return value
    return {
        key: trimmed(each) if key in _PROSE and isinstance(each, str) else _trimmed(each)
        for key, each in value.items()
        if not (key in _PROSE and isinstance(each, str) and not trimmed(each))
    }
