"""What the case-by-case search knows before it starts."""

from typing import NamedTuple

import numpy as np

from core.apps.types.pallet_planner.compiled import Array, record
from core.apps.types.pallet_planner.problem import Job, Rules
from core.apps.types.pallet_planner.rectangles import RECTANGLE

# The least that any case still to be placed needs.
NEEDS = record("short long area height")


class Taste(NamedTuple):
    """The weights of the search's judgement. Found by search on generated orders."""

    # A case's worth, beyond its value: awkward cases should go in early.
    volume: float = 0.69
    base: float = 0.1
    large_base: float = 0.19
    long_side: float = -0.14
    tall: float = 0.15
    # A first look at a position.
    spot_worth: float = 1.22
    spot_base: float = 0.86
    spot_flush: float = 0.1
    spot_sliver: float = 0.36
    spot_support: float = -0.92
    spot_level: float = 0.8
    spot_wait: float = 3.43
    spot_peak: float = -0.01
    # The load that results.
    flush: float = 0.1
    support: float = 0.37
    live: float = 1.63
    level_tops: float = 0.51
    rough: float = -0.35
    large_tops: float = -0.03
    peak: float = 0.16
    expected_density: float = 0.43
    tight_use: float = 0.38
    roomy_use: float = 0.52
    open_area: float = -0.35
    near: float = 0.24
    headroom: float = -0.06


class Setup(NamedTuple):
    rules: Rules
    taste: Taste
    shapes: Array
    worth: Array
    """For each shape, in volume."""
    deck: Array
    reach: float
    """The tolerance for support: less than any case's height, so no area is counted twice."""
    usual_height: float
    usual_side: float
    whole_volume: float


def new_setup(job: Job, taste: Taste) -> Setup:
    rules, shapes = job.rules, job.shapes
    bases, heights = shapes["dx"] * shapes["dy"], shapes["dz"]
    kinds = shapes["kind"]
    cases = job.counts[kinds] / np.bincount(kinds)[kinds]
    usual_base, usual_height = bases @ cases / cases.sum(), heights @ cases / cases.sum()
    long_sides = np.maximum(shapes["dx"], shapes["dy"])
    awkwardness = (
        taste.base * bases / usual_base
        + taste.large_base * (bases / usual_base) ** 2
        + taste.long_side * long_sides**2 / usual_base
        + taste.tall * (heights / usual_height) ** 2
    )
    return Setup(
        rules,
        taste,
        shapes,
        worth=shapes["value"] * (1 + taste.volume) + awkwardness * usual_base * usual_height,
        deck=np.array([(0, 0, rules.length, rules.width, 0, -1)], RECTANGLE),
        reach=float(min(rules.tolerance, heights.min() - 1)),
        usual_height=float(usual_height),
        usual_side=float(usual_base**0.5),
        whole_volume=float(bases * heights @ cases),
    )
