"""What an app type is, and finding the installed ones."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel

from core.errors import Refusal, listed
from core.plugins import load_plugins

ENTRY_POINTS = "sluicegate.apps"


class AppUnavailable(Refusal):
    """The app's type is not installed, or could not be started."""

    status = 409


class InvalidAppInput(Refusal):
    """An input query's rows are not what the app needs."""


@dataclass(frozen=True)
class InputRows:
    columns: list[str]
    rows: list[tuple[Any, ...]]


class AppType(ABC):
    """The server imports a type to describe it, and a worker process runs it. So its module should
    be quick to import, with heavy libraries imported inside `warm_up` and `run`.

    The class's docstring is its description, and its entry point's name is its name.
    """

    title: ClassVar[str]
    category: ClassVar[str]
    Settings: ClassVar[type[BaseModel]]
    input_queries: ClassVar[Mapping[str, str]]  # each one's name, and the columns that it must give
    outputs: ClassVar[Mapping[str, Mapping[str, str]]]  # each one's columns, with DuckDB types
    screen: ClassVar[Path | None] = None  # a folder with `screen.js`
    View: ClassVar[type[BaseModel] | None] = None  # what the assistant can set on that screen

    def warm_up(self) -> None:  # noqa: B027 - most types need none
        """Called once in each worker, before its first run."""

    def check_columns(self, query: str, columns: Sequence[str]) -> None:  # noqa: B027
        """Raises a Refusal if no rows with these columns could do. A card then warns of it."""

    @abstractmethod
    def run(
        self, settings: Any, inputs: Mapping[str, InputRows]
    ) -> Mapping[str, Iterable[Sequence[Any]]]:
        """The rows of each output. A Refusal fails the run with its message, and is not retried."""


@cache
def installed_types() -> dict[str, AppType]:
    return load_plugins(ENTRY_POINTS, lambda entry: entry.load()())


def require_type(name: str) -> AppType:
    types = installed_types()
    if name not in types:
        hint = f"The app types are {listed(types)}." if types else None
        raise AppUnavailable(f"The app type `{name}` is not available.", hint=hint)
    return types[name]
