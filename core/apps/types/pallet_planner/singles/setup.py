"""What the case-by-case search knows before it starts."""

from typing import NamedTuple

import numpy as np

from core.apps.types.pallet_planner.compiled import Array, record
from core.apps.types.pallet_planner.problem import GOOD_DENSITY, Job, Rules
from core.apps.types.pallet_planner.rectangles import RECTANGLE

# The least that any case still to be placed needs.
NEEDS = record("short long area height")


class Taste(NamedTuple):
    """The weights of the search's judgement. Found by search on generated orders."""

    # A case's worth, beyond its value: awkward cases should go in early.
    volume: float = 1.18
    base: float = 0.11
    large_base: float = 0.03
    long_side: float = -0.14
    tall: float = 0.22
    # Only where cases have load limits.
    heavy: float = 0.39
    strong: float = 0.14
    weak_case: float = 0.05
    weak_stack: float = 0.26
    bridge: float = 0.2
    # A first look at a position.
    spot_worth: float = 1.38
    spot_base: float = 1.31
    spot_flush: float = 0.29
    spot_sliver: float = 0.35
    spot_support: float = -1.35
    spot_level: float = 0.79
    spot_wait: float = 7.21
    spot_peak: float = -0.17
    # The load that results.
    flush: float = 0.1
    support: float = 0.35
    live: float = 2.69
    level_tops: float = 0.62
    rough: float = -0.07
    large_tops: float = -0.09
    peak: float = 0.29
    expected_density: float = 0.42
    tight_use: float = 0.42
    roomy_use: float = 0.94
    open_area: float = -0.71
    near: float = 0.35
    headroom: float = 0.44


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
    has_load_limits: bool
    volume_per_weight: float
    likely_height: float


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
    volumes = bases * heights
    likely_height = min(rules.height, volumes @ cases / (rules.length * rules.width * GOOD_DENSITY))
    worth = shapes["value"] * (1 + taste.volume) + awkwardness * usual_base * usual_height
    if job.has_load_limits:
        # Heavy and strong cases belong at the bottom.
        worth += taste.heavy * (shapes["weight"] * job.volume_per_weight - volumes)
        worth += taste.strong * np.minimum(shapes["max_load"] * job.volume_per_weight, bases * likely_height)
    return Setup(
        rules,
        taste,
        shapes,
        worth,
        deck=np.array([(0, 0, rules.length, rules.width, 0, -1)], RECTANGLE),
        reach=float(min(rules.tolerance, heights.min() - 1)),
        usual_height=float(usual_height),
        usual_side=float(usual_base**0.5),
        whole_volume=float(volumes @ cases),
        has_load_limits=job.has_load_limits,
        volume_per_weight=job.volume_per_weight,
        likely_height=float(likely_height),
    )
