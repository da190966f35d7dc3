"""What the case-by-case search knows before it starts."""

from typing import NamedTuple

import numpy as np

from core.apps.types.pallet_planner.compiled import Array, record
from core.apps.types.pallet_planner.problem import GOOD_DENSITY, Job, Rules
from core.apps.types.pallet_planner.rectangles import DECK, RECTANGLE
from core.apps.types.pallet_planner.singles.surface import STEP, TOP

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
    heavy: float = 0.3
    weak_case: float = 0.05  # Room above that the case itself cannot carry,
    weak_stack: float = 0.26  # and that it and its supports cannot.
    bridge: float = 0.2  # Each further support, since each bears the whole load.
    # A first look at a position.
    spot_worth: float = 1.38
    spot_base: float = 1.31
    spot_flush: float = 0.29  # Each side that touches a neighbour or the pallet's edge.
    spot_sliver: float = 0.35  # Gaps too narrow for any case.
    spot_support: float = -1.35  # Negative, since an overhang widens the surface.
    spot_level: float = 0.79  # A top level with one nearby.
    spot_wait: float = 7.21  # Passing over a lower spot.
    spot_peak: float = -0.17  # Rising above all other tops.
    # The load that results.
    flush: float = 0.1
    support: float = 0.35
    live: float = 2.69  # Area that can still be built on.
    level_tops: float = 0.62  # Edges that a later case can span.
    rough: float = -0.07  # The spread of the tops' heights.
    large_tops: float = -0.09
    peak: float = 0.29  # Height that the remaining cases will not catch up with.
    expected_density: float = 0.42
    tight_use: float = 0.42  # The share of a free area that is used if a case only just fits,
    roomy_use: float = 0.94  # and how fast that grows with the room to spare.
    open_area: float = -0.71  # Live area that is still at the lowest level.
    near: float = 0.35  # Tops this close are neighbours, in usual sides.
    headroom: float = 0.44  # Tops with less than a usual case's height above them.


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
        # Heavy cases belong at the bottom.
        worth += taste.heavy * (shapes["weight"] * job.volume_per_weight - volumes)
    deck = (0, 0, rules.length, rules.width)
    return Setup(
        rules,
        taste,
        shapes,
        worth,
        deck=np.array([(*deck, 0, *deck, DECK)], TOP),
        reach=float(min(rules.tolerance, heights.min() - 1)),
        usual_height=float(usual_height),
        usual_side=float(usual_base**0.5),
        whole_volume=float(volumes @ cases),
        has_load_limits=job.has_load_limits,
        volume_per_weight=job.volume_per_weight,
        likely_height=float(likely_height),
    )


class Scratch(NamedTuple):
    """Working space, since compiled code does not allocate."""

    free: Array
    uses: Array
    """For each of the `free` areas, how much of it is likely to be used."""
    tops: Array
    supports: Array
    bearable: Array
    """For each of the `supports`."""
    needs: Array
    trial: Array
    spot: Array


def new_scratch(most_tops: int) -> Scratch:
    rows = 4 * most_tops
    return Scratch(
        free=np.zeros(rows, RECTANGLE),
        uses=np.zeros(rows),
        tops=np.zeros(rows, TOP),
        supports=np.zeros(rows, TOP),
        bearable=np.zeros(rows),
        needs=np.zeros(1, NEEDS),
        trial=np.zeros(1, STEP),
        spot=np.zeros(1, STEP),
    )
