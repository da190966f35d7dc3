"""A chart's axes. A place on one is a percentage, so that a chart fits any width."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from web.formatting import cell_text

_STEPS = 5
_LABEL_CHARACTERS = 22
_SHARE_OF_CHARACTER = 2.4  # of the narrowest plot, in percent
_UNITS = ((12, "T"), (9, "B"), (6, "M"), (3, "k"))


class Tick(NamedTuple):
    at: float
    label: str

    @property
    def short(self) -> str:
        fits = len(self.label) <= _LABEL_CHARACTERS
        return self.label if fits else self.label[: _LABEL_CHARACTERS - 1] + "…"


@dataclass(frozen=True)
class Axis:
    ticks: list[Tick]
    place: Callable[[Any], float | None]  # None for a value that has no place on it

    @property
    def spaced_ticks(self) -> list[Tick]:
        """As many as fit side by side."""
        longest = max((len(tick.short) for tick in self.ticks), default=0)
        kept: list[Tick] = []
        for tick in self.ticks:
            if not kept or tick.at - kept[-1].at >= (longest + 1) * _SHARE_OF_CHARACTER:
                kept.append(tick)
        return kept


def label_of(value: Any) -> str:
    text = "NULL" if value is None else cell_text(value) or "(empty)"
    return re.sub(r"(?<=^\d{4}-\d\d-\d\d)T00:00:00(\+00:00)?$", "", text)


def category_axis(values: Sequence[Any]) -> Axis:
    """In the order of the rows, each in the middle of an equal band."""
    distinct = {repr(value): value for value in values}
    places = {key: 100 * (at + 0.5) / len(distinct) for at, key in enumerate(distinct)}
    ticks = [Tick(places[key], label_of(value)) for key, value in distinct.items()]
    return Axis(ticks, lambda value: places[repr(value)])


def time_axis(values: Sequence[Any]) -> Axis:
    known = {value: seconds for value in values if (seconds := _seconds(value)) is not None}
    first, last = min(known.values(), default=0), max(known.values(), default=0)
    places = {
        value: 100 * (seconds - first) / (last - first) if last > first else 50
        for value, seconds in known.items()
    }
    return Axis(sorted(Tick(at, label_of(value)) for value, at in places.items()), places.get)


def number_axis(values: Sequence[Any], from_zero: bool) -> Axis:
    """From one round number to another. Decimals cannot overflow, as floats would."""
    numbers = [number for value in values if (number := _number(value)) is not None]
    numbers += [Decimal(0)] * (from_zero or not numbers)
    low, high = min(numbers), max(numbers)
    rough = ((high - low) or abs(high) or Decimal(_STEPS)) / _STEPS
    sizes = (Decimal(size).scaleb(rough.adjusted()) for size in (1, 2, 5, 10))
    step = next(size for size in sizes if size >= rough)
    if all(number == number.to_integral_value() for number in numbers):
        step = max(step, Decimal(1))
    first = math.floor(low / step)
    count = max(math.ceil(high / step) - first, 1)
    marks = [(first + at) * step for at in range(count + 1)]
    labels = _number_labels(marks, step)

    def place(value: Any) -> float | None:
        number = _number(value)
        return None if number is None else float(100 * (number / step - first) / count)

    return Axis([Tick(100 * at / count, label) for at, label in enumerate(labels)], place)


def _number_labels(marks: list[Decimal], step: Decimal) -> list[str]:
    size = max(map(abs, marks)).adjusted()
    if not -7 < size < 15:
        return [f"{mark.normalize():g}" for mark in marks]
    fitting = (
        each for each in _UNITS if size >= max(each[0], 4) and step.adjusted() >= each[0] - 1
    )
    power, unit = next(fitting, (0, ""))
    grouping = "," if size >= 4 else ""  # a year has no comma
    return [
        f"{mark.scaleb(-power).normalize():{grouping}f}{unit}" if mark else "0" for mark in marks
    ]


def _number(value: Any) -> Decimal | None:
    is_finite = value is not None and math.isfinite(float(value))
    return Decimal(repr(float(value))) if is_finite else None


def _seconds(value: str | None) -> float | None:
    try:
        return datetime.fromisoformat(value or "").replace(tzinfo=UTC).timestamp()
    except ValueError:  # NULL, infinity, or a year outside 1 to 9999
        return None
