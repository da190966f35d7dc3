"""Figures whose target is a fixed amount, or a multiple of another of Sluicegate's own."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from statistics import median


class Unit(Enum):
    SECONDS = auto()
    RATE = auto()
    BYTES = auto()
    RATIO = auto()

    def show(self, value: float) -> str:
        match self:
            case Unit.SECONDS:
                return f"{value * 1000:.1f} ms" if value < 1 else f"{value:.2f} s"
            case Unit.RATE:
                return f"{value:,.0f} a second"
            case Unit.BYTES:
                return f"{value / 10**6:,.0f} MB"
            case Unit.RATIO:
                return f"{value:.2f}x"


@dataclass(frozen=True)
class Figure:
    name: str  # as a trial's `measure` gives it
    unit: Unit = Unit.SECONDS
    against: str | None = None  # another figure, of which the target is then a multiple
    at_most: float | None = None
    at_least: float | None = None
    summary: Callable[[list[float]], float] = median
