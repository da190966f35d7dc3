"""A scenario is a function that is given a `Bench`, and yields rows of the table."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.rows import Row, Samples


class LeftOut(Exception):
    """The scenario lacks something that is optional. That is no failure."""


@dataclass(frozen=True)
class Bench:
    name: str
    folder: Path  # empty, on disk, and removed afterwards
    tools: Collection[str]  # those that may take part beside Sluicegate
    asked_repeats: int | None = None
    pallet_orders: Path | None = None
    versions: dict[str, dict[str, str]] = field(default_factory=dict)  # the scenario adds its own

    def repeats(self, usually: int) -> int:
        return self.asked_repeats or usually

    def sample(self, take: Callable[[], float], repeats: int) -> Samples:
        """After one warm-up."""
        take()
        return [take() for _ in range(self.repeats(repeats))]


Scenario = Callable[[Bench], Iterator[Row]]
