"""What no plan can beat. A search that gets there stops."""

import math

import numpy as np

from core.apps.types.pallet_planner.compiled import Array
from core.apps.types.pallet_planner.problem import Problem

_ROUNDING = 1 - 1e-12
_FEW_HEIGHTS = 12


def fewest_pallets(problem: Problem) -> int:
    rules, shapes = problem.rules, problem.shapes
    over_half = (
        (2 * shapes["dx"] > rules.length)
        & (2 * shapes["dy"] > rules.width)
        & (2 * shapes["dz"] > rules.height)
    )
    loners = np.logical_and.reduceat(over_half, problem.first_shapes[:-1])
    by_volume = problem.demand @ problem.volumes / rules.room
    by_weight = problem.demand @ problem.weights / rules.max_weight
    return max(math.ceil(max(by_volume, by_weight) * _ROUNDING), int(problem.demand @ loners))


def lowest_height(problem: Problem, counts: Array, pallets: int) -> float:
    """For the tallest of so many pallets that hold these cases."""
    rules, shapes = problem.rules, problem.shapes[counts[problem.shapes["kind"]] > 0]
    deck = rules.length * rules.width
    if (counts > 0).sum() == 1:
        bases = shapes["dx"] * shapes["dy"]
        if bases.min() == bases.max():
            deck -= deck % bases[0]
    solid = counts @ problem.volumes / (deck * pallets) * _ROUNDING
    least = math.ceil(max(solid, problem.heights[counts > 0].max()))
    heights = np.unique(shapes["dz"]).astype(np.int64).tolist()
    return float(_next_sum(heights, least) if len(heights) <= _FEW_HEIGHTS else least)


def _next_sum(heights: list[int], least: int) -> int:
    """Each case touches one beneath it, so a load's height is a sum of cases' heights."""
    unit = math.gcd(*heights)
    start = -(-least // unit)
    end = start + min(heights) // unit
    sums = 1  # Bit n is set if n units can be reached.
    for height in heights:
        shift = height // unit
        while shift <= end:
            sums |= (sums << shift) & ((2 << end) - 1)
            shift *= 2
    above = sums >> start
    return (start + (above & -above).bit_length() - 1) * unit
