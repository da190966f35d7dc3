"""Column generation, for orders of few kinds on many pallets.

Filling each pallet as full as possible uses up the cases that fit well and strands the rest.
Here a linear programme prices each kind, the loader looks for patterns that are worth more than
a pallet at those prices, and the programme's answer is rounded a few pallets at a time.
"""

import math

import numpy as np

from core.apps.types.pallet_planner.budget import Budget
from core.apps.types.pallet_planner.compiled import Array
from core.apps.types.pallet_planner.loader import Loader
from core.apps.types.pallet_planner.problem import CASE, Load
from core.apps.types.pallet_planner.simplex import Cover

_ROUNDING = 1e-6
# Under this many pallets, what is left is simply loaded.
_TAIL = 1.2


class Patterns:
    def __init__(self, loader: Loader, random: np.random.Generator) -> None:
        self._loader, self._problem, self._random = loader, loader.problem, random
        self._known: dict[tuple[int, ...], Load] = {}
        shapes = self._problem.shapes[self._problem.first_shapes[:-1]]
        for dx, dy, dz, *_, kind in shapes.tolist():
            self.learn([self._problem.load_of(np.array([(0, 0, 0, dx, dy, dz, kind)], CASE))])

    def learn(self, loads: list[Load]) -> None:
        for load in loads:
            self._known.setdefault(tuple(self._problem.counts_of([load]).tolist()), load)

    def plan(self, most_pallets: int, seconds_a_try: float, budget: Budget) -> list[Load] | None:
        """The whole order on so many pallets, or None as soon as that looks out of reach."""
        problem, left = self._problem, self._problem.demand.copy()
        loads: list[Load] = []
        while left.any() and budget.left > 0:
            uses = self._relax(left, seconds_a_try, budget.share(0.5))
            needed = sum(amount for _, amount in uses)
            if len(loads) + needed > most_pallets + _ROUNDING:
                return None
            if needed < _TAIL:
                break
            for load in self._round(uses):
                taken = problem.counts_of([load])
                if (taken <= left).all():
                    loads.append(load)
                    left -= taken
        tail = self._loader.load_in_turn(
            left,
            self._loader.values,
            problem.rules.height,
            most_pallets - len(loads),
            budget.at_most(4 * seconds_a_try),
        )
        self.learn(tail)
        return loads + tail if (problem.counts_of(tail) == left).all() else None

    def _relax(self, left: Array, seconds_a_try: float, budget: Budget) -> list[tuple[Load, float]]:
        problem, kinds = self._problem, np.flatnonzero(left)
        # A case cannot be taken out from under others, so a pattern must fit what is left.
        known = np.array(list(self._known))
        fits = np.asarray((known <= left).all(axis=1))
        loads = [load for load, fit in zip(self._known.values(), fits, strict=True) if fit]
        cover = Cover(left[kinds], known[fits][:, kinds])
        prices = np.zeros(len(left))
        misses = 0
        while True:
            prices[kinds] = cover.solve()
            if budget.left <= 0 or misses == 2:
                return [(loads[number], amount) for number, amount in cover.uses.items()]
            # Cases that cost nothing still go in where there is room.
            values = np.maximum(prices, 0) * problem.rules.room + 1e-3 * problem.volumes
            if misses:
                values = (values + 0.2 * problem.volumes) * self._random.uniform(
                    0.9, 1.1, len(left)
                )
            load = self._loader.load(
                left, values, problem.rules.height, budget.at_most(seconds_a_try)
            )
            self.learn([load])
            taken = problem.counts_of([load])
            if taken @ prices > 1 + _ROUNDING:
                loads.append(load)
                cover.add(taken[kinds])
                misses = 0
            else:
                misses += 1

    def _round(self, uses: list[tuple[Load, float]]) -> list[Load]:
        """The pallets to settle on now. Chance makes each plan go a different way."""
        held_back = self._random.integers(2)
        whole = [
            load for load, amount in uses for _ in range(math.floor(amount + _ROUNDING) - held_back)
        ]
        return whole or [max(uses, key=lambda use: use[1] * self._random.uniform(0.4, 1))[0]]
