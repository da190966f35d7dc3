"""The top of a load that is built from the bottom up, one case at a time.

No case goes below the load's `level`, so the cases that reach that level are all that matters.
Their tops hold up the next cases, or stand in their way.
"""

from typing import NamedTuple

import numpy as np

from core.apps.types.pallet_planner.compiled import Array, compiled, record
from core.apps.types.pallet_planner.problem import UNLIMITED
from core.apps.types.pallet_planner.rectangles import (
    DECK,
    Row,
    contains,
    cut,
    outline,
    shared_area,
)

# A top's footing is the part of it that is carried all the way down. The centre of each case
# stays over a footing, so a column of overhangs cannot lean until it tips, whatever it weighs.
FOOTING = "foot_x0 foot_y0 foot_x1 foot_y1"
TOP = record(f"x0 y0 x1 y1 z {FOOTING}", "owner")
# One case added to the load numbered `parent`, and the totals of the load that results.
# Its `credit` is the part of its `merit` that adds up case by case.
STEP = record(f"x y z {FOOTING} merit level height value volume weight credit", "shape parent key")
BITS = 63


class Beam(NamedTuple):
    """Loads with the same number of cases. Each array has a row for each load."""

    tops: Array
    """From lowest to highest. The `owner` of a top is its case's number."""
    top_counts: Array
    left: Array
    spare: Array
    """How much more each case can bear. Like `beneath`, it is empty if no case has a limit."""
    beneath: Array
    """For each case, as bits: itself and the cases that hold it up, down to the deck."""


def new_beam(width: int, most_tops: int, kinds: int, limited_cases: int) -> Beam:
    return Beam(
        np.empty((width, most_tops), TOP),
        np.empty(width, np.int64),
        np.empty((width, kinds), np.int32),
        np.empty((width, limited_cases)),
        np.empty((width, limited_cases, limited_cases // BITS + 1), np.int64),
    )


@compiled
def free_areas(tops: Array, z: float, deck: Row, narrowest: float, free: Array) -> int:
    """Where nothing rises above `z`. Returns the number of rectangles written to `free`."""
    outline(free[0], deck.x0, deck.y0, deck.x1, deck.y1)
    free[0].z = 0.0
    count = 1
    for top in tops:
        if top.z > z:
            count = cut(free, count, top, 0.0, narrowest)
    return count


@compiled
def add_top(tops: Array, step: Row, shape: Row, case: int, tolerance: float, out: Array) -> int:
    """Writes the tops as they are after the step, and returns their number."""
    new = out[-1]
    outline(new, step.x, step.y, step.x + shape.dx, step.y + shape.dy)
    new.z, new.owner = step.z + shape.dz, case
    new.foot_x0, new.foot_y0 = step.foot_x0, step.foot_y0
    new.foot_x1, new.foot_y1 = step.foot_x1, step.foot_y1
    count = 0
    for top in tops:
        if top.z >= step.level - tolerance and not contains(new, top):
            out[count] = top
            count += 1
    index = count
    while index and out[index - 1].z > new.z:
        out[index] = out[index - 1]
        index -= 1
    out[index] = new
    return count + 1


@compiled
def bearable(beam: Beam, load: int, case: int) -> float:
    """The most weight that may be put on a case."""
    least = UNLIMITED
    if beam.spare.shape[1]:
        for lower in range(case + 1):
            if beam.beneath[load, case, lower // BITS] >> (lower % BITS) & 1:
                least = min(least, beam.spare[load, lower])
    return least


@compiled
def advance(old: Beam, steps: Array, shapes: Array, case: int, tolerance: float, new: Beam) -> None:
    """Fills `new` with the loads that the steps lead to."""
    for load in range(len(steps)):
        step = steps[load]
        parent, shape = step.parent, shapes[step.shape]
        tops = old.tops[parent, : old.top_counts[parent]]
        new.top_counts[load] = add_top(tops, step, shape, case, tolerance, new.tops[load])
        for kind in range(old.left.shape[1]):
            new.left[load, kind] = old.left[parent, kind]
        new.left[load, shape.kind] -= 1
        if not old.spare.shape[1]:
            continue

        beneath = new.beneath[load, case]
        for word in range(len(beneath)):
            beneath[word] = 0
        for top in tops:
            near = top.owner != DECK and step.z - tolerance <= top.z <= step.z
            if near and shared_area(top, step.x, step.y, step.x + shape.dx, step.y + shape.dy):
                for word in range(len(beneath)):
                    beneath[word] |= old.beneath[parent, top.owner, word]
        for lower in range(case):
            bears = beneath[lower // BITS] >> (lower % BITS) & 1
            new.spare[load, lower] = old.spare[parent, lower] - bears * shape.weight
            for word in range(len(beneath)):
                new.beneath[load, lower, word] = old.beneath[parent, lower, word]
        beneath[case // BITS] |= 1 << (case % BITS)
        new.spare[load, case] = shape.max_load
