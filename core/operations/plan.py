"""A plan: what a change will do, what a person needs to judge it, and what it relies on."""

from abc import abstractmethod
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from core.catalog.database import Transaction
from core.errors import Problem
from core.operations.basis import Reliance
from core.sql.results import Rows

SAMPLE_ROWS = 10


class Effect(BaseModel, frozen=True):
    """The second half of a change. It touches only the catalog, and is quick."""

    @abstractmethod
    def apply(self, transaction: Transaction) -> BaseModel: ...

    def kept_files(self) -> list[str]:
        """Files written for this plan, which nobody needs unless it is applied."""
        return []


class Preview(BaseModel, frozen=True):
    """What a card shows. All of it is computed by the engine, and none is the model's words."""

    summary: str
    consequences: list[str] = []
    warnings: list[Problem] = []
    destructive: bool = False
    definition: dict[str, Any] | None = None
    previous_definition: dict[str, Any] | None = None
    sample: Rows | None = None
    run_context: dict[str, Any] | None = None
    source_versions: dict[str, int] | None = None
    rows_added: int | None = None
    rows_removed: int | None = None
    downstream: list[str] | None = None


E = TypeVar("E", bound=Effect)


class Plan(BaseModel, Generic[E], frozen=True):
    preview: Preview
    effect: E
    basis: list[Reliance] = []


class Done(BaseModel):
    """The result of a change that has nothing to report."""
