"""What a connector must do. Packages add one through the entry point `sluicegate.connectors`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from pydantic import BaseModel, Field

from core.errors import Refusal
from core.names import Strict
from core.settings import EngineSettings
from core.sql.columns import Column

if TYPE_CHECKING:
    from core.sources.connectors.capture import Capture
    from core.sources.connectors.target import Target

Config = TypeVar("Config", bound=Strict)


class SourceUnavailable(Refusal):
    """The database or service cannot be reached just now. A sync keeps trying."""

    status = 424


class SourceRefused(Refusal):
    """The database or service refused the sign-in or the request."""

    status = 424


class TableNotFound(Refusal):
    """The connection has no table of that name."""

    status = 404


class SourceColumn(BaseModel, frozen=True):
    name: str
    type: str = Field(description="The DuckDB type that holds each of its values exactly.")
    source_type: str


class SourceTable(BaseModel, frozen=True):
    name: str
    columns: list[SourceColumn]
    key: list[str] = Field([], description="The primary key. A unique index does not count.")
    estimated_rows: int | None = None

    @property
    def stored_columns(self) -> tuple[Column, ...]:
        return tuple(Column(each.name, each.type) for each in self.columns)


@dataclass(frozen=True)
class Since:
    """Only the rows whose column is NULL, or at or past this value as DuckDB prints it."""

    column: str
    value: str


@dataclass(frozen=True)
class Extract:
    """A DuckDB SELECT over files in the reader's folder, with exactly the table's columns."""

    table: SourceTable
    select: str


class Connector(ABC, Generic[Config]):
    """Making one contacts nothing. Fields of its config that are `SecretStr` are secrets."""

    title: ClassVar[str]
    config_type: ClassVar[type[Strict]]
    captures_changes: ClassVar[bool] = False
    is_target: ClassVar[bool] = False
    declares_columns: ClassVar[bool] = True  # or they are whatever the records hold
    # Settings with no say in who gets the secrets. When any other changes, they are not kept.
    keeps_secrets_across: ClassVar[frozenset[str]] = frozenset()

    def __init__(self, config: Config, settings: EngineSettings) -> None:
        self.config, self.settings = config, settings

    @property
    def address(self) -> str:
        """What will be contacted, as a card shows it."""
        parts = (getattr(self.config, name, None) for name in ("url", "path", "host", "port"))
        return ":".join(str(part) for part in parts if part) or self.title

    @property
    def place(self) -> str:
        """Where its tables are. What a sync has noted of one place does not hold in another."""
        return "/".join(filter(None, (self.address, getattr(self.config, "database", None))))

    def check(self) -> None:
        """Refuses what this server does not allow, or has no driver for. It contacts nothing."""

    @abstractmethod
    def test(self) -> str:
        """Signs in, and says what answered."""

    @abstractmethod
    def discover(self, names: Sequence[str] | None = None) -> list[SourceTable]:
        """All tables, or the named ones in that order and under those names.

        A column whose declared type leaves its size open is typed by the values that it has now,
        so its `type` can differ between calls while its `source_type` stays.
        """

    def declared(self, names: Sequence[str]) -> list[SourceTable]:
        """As `discover`, but it reads no rows, so a column's `type` is not to be relied on."""
        return self.discover(names)

    @abstractmethod
    def read(self, name: str, folder: Path, since: Since | None = None) -> Extract:
        """One consistent state of a table. Long work calls `stop_if_cancelled` as it goes."""

    def capture(self, label: str) -> "Capture":
        """`label` is a plain name, unique to one sync, for what it keeps in the database."""
        raise NotImplementedError

    def target(self, label: str) -> "Target":
        raise NotImplementedError


AnyConnector = Connector[Any]
