"""A plan: what a change will do, what a person needs to judge it, and what it relies on."""

from abc import abstractmethod
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from core.catalog.database import Transaction
from core.datasets.difference import Difference
from core.errors import Problem
from core.operations.basis import Reliance
from core.sql.results import Rows

SAMPLE_ROWS = 10


class Touched(BaseModel, frozen=True):
    """What a change alters, by name. An undo brings these back to how they were."""

    pipelines: list[str] = []
    datasets: list[str] = []


class Effect(BaseModel, frozen=True):
    """The second half of a change. It touches only the catalog, and is quick."""

    @abstractmethod
    def apply(self, transaction: Transaction) -> BaseModel: ...

    def changes_anything(self) -> bool:
        """One that does not gives its result, and stays out of the audit log."""
        return True

    def kept_files(self) -> list[str]:
        """Files written for this plan, which nobody needs unless it is applied."""
        return []

    def kept_versions(self) -> list[tuple[int, int]]:
        """Earlier versions that it needs, as dataset id and number. Retention leaves them."""
        return []

    def touches(self) -> Touched | None:
        """None where the change has no undo."""
        return None

    def alters(self) -> list[tuple[str, str]]:
        """Each resource's kind and name, for any that the plan's basis may leave out."""
        touched = self.touches() or Touched()
        pipelines = [("pipeline", name) for name in touched.pipelines]
        return pipelines + [("dataset", name) for name in touched.datasets]


class Breakage(BaseModel, frozen=True):
    pipeline: str  # or an app
    reason: Problem


class Alternative(BaseModel, frozen=True):
    """Another way to make the change, which a card offers as a revision."""

    label: str
    arguments: dict[str, Any]


class AskedSecret(BaseModel, frozen=True):
    """A field on a card. What is typed there goes to `config`, under this name, in a revision."""

    name: str
    label: str
    is_set: bool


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
    difference: Difference | None = None
    checks_passed: list[str] = []
    downstream: list[str] | None = None
    breaks: list[Breakage] = []
    parts: list["Preview"] = []  # one for each pipeline or dataset, where there are several
    alternatives: list[Alternative] = []
    contacts: str | None = None  # the host or file that the change approves
    asks: list[AskedSecret] = []
    undoable: bool = False
    restricted: bool = False  # the model was told none of the values


E = TypeVar("E", bound=Effect)


class Plan(BaseModel, Generic[E], frozen=True):
    preview: Preview
    effect: E
    basis: list[Reliance] = []


class Done(BaseModel):
    """The result of a change that has nothing to report."""
