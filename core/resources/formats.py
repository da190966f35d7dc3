"""What a kind of resource looks like in a file.

A feature adds a kind with two modules in its own folder: `NAME_format.py`, whose `FORMAT` needs no
server and is quick to import, and `NAME_kind.py`, whose `KIND` stores it.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from pydantic import BaseModel

from core.resources.documents import Document

D = TypeVar("D", bound=BaseModel)

_CORE = Path(__file__).parent.parent
PACKAGES = {
    path.name.removesuffix("_kind.py"): ".".join(path.parent.relative_to(_CORE.parent).parts)
    for path in _CORE.rglob("*_kind.py")
}
KINDS = tuple(sorted(PACKAGES))


class Key(NamedTuple):
    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def title(self) -> str:
        return f"{self.kind.replace('_', ' ')} `{self.name}`"


@dataclass(frozen=True)
class Uses:
    reads: Sequence[str] = ()
    writes: Sequence[str] = ()  # datasets that nothing else may write
    loads: Sequence[str] = ()  # datasets that others may load into as well
    connections: Sequence[str] = ()


class Variant(NamedTuple):
    """Where the fields have the values in `when`, `field` holds a `model`."""

    when: dict[str, str]
    field: str
    model: type[BaseModel]
    takes_variables: bool = False


class Format(ABC, Generic[D]):
    model: type[D]
    rank: ClassVar[int]  # the lower is applied first, so a kind may rely on those below it

    def read(self, document: Document) -> D | None:
        return document.parsed(self.model, document.fields)

    def check(self, wanted: D, document: Document) -> None:
        """What can be judged without a server."""

    @abstractmethod
    def uses(self, definition: D) -> Uses: ...

    def variants(self) -> Iterator[Variant]:
        """For the JSON Schema."""
        return iter(())


@cache
def format_named(name: str) -> Format[Any]:
    """Imported when first needed, which keeps `validate` from loading features it does not meet."""
    found: Format[Any] = import_module(f"{PACKAGES[name]}.{name}_format").FORMAT
    return found


def writers_in(definitions: Mapping[Key, Any]) -> dict[str, Key]:
    """For each dataset, a resource that writes it or is going to."""
    uses = {key: format_named(key.kind).uses(each) for key, each in definitions.items() if each}
    return {name: key for key, each in uses.items() for name in (*each.writes, *each.loads)}


def trimmed(text: str) -> str:
    return text.replace("\r\n", "\n").strip(" \t\n")
