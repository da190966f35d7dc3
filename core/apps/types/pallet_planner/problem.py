"""An order as the searches see it: kinds of case, and the shapes that each may take.

Lengths are whole micrometres and weights whole milligrams, held in floats. Sums and comparisons
are then exact, and volumes cannot overflow.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.apps.types.pallet_planner.compiled import Array, record
from core.apps.types.pallet_planner.order import Line
from core.apps.types.pallet_planner.settings import Settings

PER_MM = 1_000
PER_KG = 1_000_000
UNLIMITED = 1e30
GOOD_DENSITY = 0.85

SHAPE = record("dx dy dz weight max_load value", "kind")
CASE = record("x y z dx dy dz", "kind")


class Rules(NamedTuple):
    length: float
    width: float
    height: float
    max_weight: float
    min_support: float
    tolerance: float

    @property
    def room(self) -> float:
        return self.length * self.width * self.height


class Kind(NamedTuple):
    """Cases that can stand in for each other, whatever their lines."""

    extents: tuple[tuple[int, int, int], ...]
    weight: float
    max_load: float

    @property
    def height(self) -> int:
        return min(dz for _, _, dz in self.extents)


class Load(NamedTuple):
    """One pallet's cases, as rows of CASE."""

    cases: Array
    height: float
    volume: float


class Job(NamedTuple):
    """One pallet to load with the most value."""

    rules: Rules
    shapes: Array
    """Rows of SHAPE, the most valuable first. Values are on the scale of volumes."""
    counts: Array

    @property
    def has_load_limits(self) -> bool:
        return bool((self.shapes["max_load"] < UNLIMITED).any())

    @property
    def volume_per_weight(self) -> float:
        shapes, cases = self.shapes, self.counts[self.shapes["kind"]]
        volume = (shapes["dx"] * shapes["dy"] * shapes["dz"]) @ cases
        return float(volume / max(shapes["weight"] @ cases, 1))

    @property
    def most_cases(self) -> int:
        smallest = (self.shapes["dx"] * self.shapes["dy"] * self.shapes["dz"]).min()
        return int(min(self.counts.sum(), self.rules.room / smallest + 1))


@dataclass(frozen=True)
class Problem:
    rules: Rules
    shapes: Array
    """Rows of SHAPE: each way that each kind may stand."""
    first_shapes: Array
    """Where each kind's shapes start, and last of all their number."""
    demand: Array
    volumes: Array
    weights: Array
    heights: Array
    """The least that each kind can have."""
    lines_of_kind: list[list[int]]
    misfits: dict[int, str]
    """Why no pallet can take the cases of these lines."""

    def counts_of(self, loads: Sequence[Load]) -> Array:
        kinds = np.concatenate([np.zeros(0, np.int64), *(load.cases["kind"] for load in loads)])
        return np.bincount(kinds, minlength=len(self.demand))

    def load_of(self, cases: Array) -> Load:
        height = float((cases["z"] + cases["dz"]).max(initial=0))
        return Load(cases, height, float(self.volumes[cases["kind"]].sum()))


def problem_of(lines: list[Line], settings: Settings) -> Problem:
    rules = _rules(settings)
    order_weight = sum(_milligrams(line.weight_kg) * line.quantity for line in lines)
    heaviest_load = min(order_weight, rules.max_weight)
    kinds: dict[Kind, list[int]] = {}
    misfits = {}
    for index, line in enumerate(lines):
        if not line.quantity:
            continue
        weight, max_load = _milligrams(line.weight_kg), _limit(line.max_load_kg)
        if not (extents := _extents(line, rules)):
            misfits[index] = "Too large for the pallet in every allowed orientation"
        elif weight > rules.max_weight:
            misfits[index] = "Heavier than a pallet may be"
        else:
            # A limit that cannot be reached would only slow the search.
            max_load = max_load if max_load < heaviest_load else UNLIMITED
            kinds.setdefault(Kind(extents, weight, max_load), []).append(index)
    # Kinds of like height become neighbours, so any run of them stacks in level layers.
    kinds = dict(sorted(kinds.items(), key=lambda item: -item[0].height))
    shapes = [
        (*extent, kind.weight, kind.max_load, 0, number)
        for number, kind in enumerate(kinds)
        for extent in kind.extents
    ]
    return Problem(
        rules,
        shapes=np.array(shapes, SHAPE),
        first_shapes=np.cumsum([0, *(len(kind.extents) for kind in kinds)]),
        demand=np.array([sum(lines[i].quantity for i in own) for own in kinds.values()], np.int64),
        volumes=np.array([math.prod(kind.extents[0]) for kind in kinds], float),
        weights=np.array([kind.weight for kind in kinds], float),
        heights=np.array([kind.height for kind in kinds], float),
        lines_of_kind=list(kinds.values()),
        misfits=misfits,
    )


def _rules(settings: Settings) -> Rules:
    length, width, height, tolerance = (
        float(round(mm * PER_MM))
        for mm in (*settings.deck_mm, settings.max_height_mm, settings.support_tolerance_mm)
    )
    # A hair over the share asked for, so that it holds however a reader's sums are rounded.
    min_support = min(1.0, settings.min_support + 1e-9)
    return Rules(length, width, height, _limit(settings.max_weight_kg), min_support, tolerance)


def _milligrams(kg: float) -> float:
    return float(math.ceil(round(kg * PER_KG, 3)))


def _limit(kg: float | None) -> float:
    return UNLIMITED if kg is None else float(math.floor(round(kg * PER_KG, 3)))


def _extents(line: Line, rules: Rules) -> tuple[tuple[int, int, int], ...]:
    a, b, c = (round(mm * PER_MM) for mm in (line.length_mm, line.width_mm, line.height_mm))
    standing = {"l": (b, c, a), "w": (a, c, b), "h": (a, b, c)}
    fitting = {
        (dx, dy, dz)
        for long, short, dz in (standing[side] for side in line.vertical_sides)
        for dx, dy in ((long, short), (short, long))
        if dx <= rules.length and dy <= rules.width and dz <= rules.height
    }
    return tuple(sorted(fitting))
