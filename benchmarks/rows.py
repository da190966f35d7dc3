"""A row of the table: one figure of Sluicegate's, what it is held against, and its target."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from statistics import median

Samples = Sequence[float]


class Unit(StrEnum):
    SECONDS = auto()
    RATE = auto()
    BYTES = auto()
    SHARE = auto()
    COUNT = auto()

    def show(self, value: float) -> str:
        match self:
            case Unit.SECONDS if value >= 1:
                return f"{value:.3g} s" if value < 100 else f"{value:.0f} s"
            case Unit.SECONDS:
                return f"{value * 1000:.3g} ms" if value < 0.1 else f"{value * 1000:.0f} ms"
            case Unit.RATE:
                return f"{value:,.0f} a second"
            case Unit.BYTES:
                return f"{value / 10**6:,.0f} MB"
            case Unit.SHARE:
                return f"{value:.1%}"
            case Unit.COUNT:
                return f"{value:,.0f}"


@dataclass(frozen=True)
class Row:
    """With `against`, the target bounds Sluicegate's time as a multiple of the best of those."""

    figure: str
    samples: Samples
    unit: Unit = Unit.SECONDS
    at_most: float | None = None
    at_least: float | None = None
    against: Mapping[str, Samples] = field(default_factory=dict)  # no samples: it was left out
    beside: Mapping[str, Samples] = field(default_factory=dict)  # shown, but not compared
    details: Mapping[str, Samples] = field(default_factory=dict)  # only in the JSON
    summary: Callable[[Samples], float] = median

    @property
    def value(self) -> float:
        return self.summary(self.samples)

    @property
    def ratio(self) -> float | None:
        rivals = medians(self.against)
        return self.value / min(rivals.values()) if rivals else None

    @property
    def is_met(self) -> bool | None:
        """None without a target, and when a rival that might be the best was left out."""
        if not all(self.against.values()):
            return None
        judged = self.value if self.ratio is None else self.ratio
        if self.at_most is not None:
            return judged <= self.at_most
        return None if self.at_least is None else judged >= self.at_least


def medians(named: Mapping[str, Samples]) -> dict[str, float]:
    """Of those that have samples, the least first."""
    found = {name: median(samples) for name, samples in named.items() if samples}
    return dict(sorted(found.items(), key=lambda each: each[1]))


def slowest(figure: str, cases: Mapping[str, Samples], at_most: float | None = None) -> Row:
    """One row for several cases that share a target."""
    *_, name = medians(cases)
    return Row(f"{figure} (slowest: {name})", cases[name], at_most=at_most, details=cases)
