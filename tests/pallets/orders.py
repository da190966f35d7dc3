"""Orders made up for the tests, and a clock that makes a search repeatable."""

import itertools
import random

from core.apps.types.pallet_planner.order import Line
from core.apps.types.pallet_planner.planner import plan
from core.apps.types.pallet_planner.settings import Settings
from tests.pallets.checker import check


def line(quantity, length, width, height, sku="A", **more):
    return Line(
        sku=sku, quantity=quantity, length_mm=length, width_mm=width, height_mm=height, **more
    )


class Ticks:
    """Moves on at each look, so a time limit is the same work on any machine."""

    def __init__(self, seconds=2e-4):
        self._looks, self._seconds = itertools.count(), seconds

    def __call__(self):
        return next(self._looks) * self._seconds


def checked_plan(lines, clock=None, **given):
    settings = Settings(**{"time_limit_seconds": 0.2} | given)
    result = plan(lines, settings, clock or Ticks())
    check(lines, settings, result)
    return result


def mixed_order(seed, lines, quantities=(1,)):
    chance = random.Random(seed)
    return [
        line(
            chance.choice(quantities),
            chance.randint(200, 500),
            chance.randint(130, 330),
            chance.randint(80, 290),
            sku=f"S{number}",
            weight_kg=chance.randint(1, 12),
        )
        for number in range(lines)
    ]


def awkward_order(seed):
    """Lines and settings that mix every rule, with sizes that are often alike or very thin."""
    chance = random.Random(seed)
    sizes = chance.choice(
        [
            range(100, 601, 100),
            range(90, 500),
            [2, 3, 198, 200, 203, 400],
            [133.3, 266.65, 400.1, 1300],
        ]
    )
    limits = chance.choice([[None], [None, 0, 5, 20.5, 60]])
    lines = [
        line(
            chance.choice([0, 1, 1, 2, 5, 14]),
            *chance.choices(sizes, k=3),
            sku=f"S{number % 9}",
            weight_kg=chance.choice([0, 0.1, 2.5, 7, 30]),
            max_load_kg=chance.choice(limits),
            vertical_sides=chance.choice(["h", "h", "wh", "l", "lwh"]),
        )
        for number in range(chance.choice([1, 3, 8, 25]))
    ]
    return lines, {
        "length_mm": chance.choice([600, 1200, 1219.2]),
        "width_mm": chance.choice([500, 800]),
        "max_height_mm": chance.choice([400, 900, 2000]),
        "max_weight_kg": chance.choice([None, None, 25, 150]),
        "min_support": chance.choice([0, 0.3, 0.7, 0.7, 0.9, 1]),
        "support_tolerance_mm": chance.choice([0, 5, 5, 30]),
        "max_pallets": chance.choice([None, None, 1, 3]),
    }
