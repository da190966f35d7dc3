"""Loads one pallet after another, with whichever search suits the order."""

from collections.abc import Callable

import numpy as np

from core.apps.types.pallet_planner.blocks import search as blocks
from core.apps.types.pallet_planner.budget import Budget
from core.apps.types.pallet_planner.compiled import Array
from core.apps.types.pallet_planner.problem import GOOD_DENSITY, Job, Load, Problem
from core.apps.types.pallet_planner.singles import search as singles

Search = Callable[[Job, Budget], Array]

# A search sees this many kinds, or more if they would not fill two pallets.
KINDS_IN_VIEW = 160
# The winner of the race gets one more turn for each such share of volume that it led by.
LEAD_FOR_A_TURN = 0.035
MOST_TURNS = 3
# The quicker one first.
SEARCHES: tuple[Search, ...] = (blocks.fill, singles.fill)


class Loader:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.values = _values(problem)
        """What each kind takes of a pallet, on the scale of volumes."""
        self._searches = [SEARCHES[0]]

    def race(self, budget: Budget) -> None:
        """Tries both searches on one tight pallet. The closer the loser, the more turns it gets."""
        problem, rules = self.problem, self.problem.rules
        tight = problem.demand @ problem.volumes / (rules.length * rules.width * GOOD_DENSITY)
        height = min(rules.height, max(tight // 1, problem.heights.max()))
        volumes = {}
        for done, search in enumerate(SEARCHES):
            self._searches = [search]
            turn = budget.share(1 / (len(SEARCHES) - done))
            volumes[search] = self.load(problem.demand, self.values, height, turn).volume
        ranked = sorted(volumes, key=lambda search: -volumes[search])
        winner, loser = ranked[0], ranked[-1]
        lead = int((1 - volumes[loser] / volumes[winner]) / LEAD_FOR_A_TURN)
        self._searches = [winner] * min(1 + lead, MOST_TURNS)
        # The slower search gains more from time, so a short race never rules it out.
        if lead <= MOST_TURNS or loser is SEARCHES[-1]:
            self._searches.append(loser)

    def take_turns(self) -> None:
        self._searches.append(self._searches.pop(0))

    def load(self, counts: Array, values: Array, height: float, budget: Budget) -> Load:
        """One pallet with the most value. Every kind must fit under the height."""
        problem = self.problem
        kinds = np.flatnonzero(counts)
        if len(kinds) > KINDS_IN_VIEW:
            volumes = np.cumsum(counts[kinds] * problem.volumes[kinds])
            kinds = kinds[: max(KINDS_IN_VIEW, volumes.searchsorted(2 * problem.rules.room) + 1)]
        shapes = problem.shapes[
            problem.first_shapes[kinds[0]] : problem.first_shapes[kinds[-1] + 1]
        ]
        shapes = shapes.compress((counts[shapes["kind"]] > 0) & (shapes["dz"] <= height))
        shapes["value"] = values[shapes["kind"]]
        shapes["kind"] = kinds.searchsorted(shapes["kind"])
        shapes = shapes.take(np.argsort(-shapes["value"], kind="stable"))
        job = Job(problem.rules._replace(height=float(height)), shapes, counts[kinds])
        cases = self._searches[0](job, budget)
        cases["kind"] = kinds[cases["kind"]]
        return problem.load_of(cases)

    def load_in_turn(
        self,
        counts: Array,
        values: Array,
        height: float,
        pallets: int,
        budget: Budget,
        limit: Budget | None = None,
    ) -> list[Load]:
        """Up to so many pallets, each from what the earlier ones left, with equal time.

        Once the `budget` is spent the search is greedy, and well past the `limit` it stops.
        """
        loads: list[Load] = []
        left = counts.copy()
        while len(loads) < pallets and left.any():
            if limit and limit.is_overdrawn:
                break
            load = self.load(left, values, height, budget.share(1 / (pallets - len(loads))))
            taken = self.problem.counts_of([load])
            kinds = load.cases["kind"]
            # A load that can be repeated many times is. The last few are worth a fresh look.
            copies = min(max(int((left[kinds] // taken[kinds]).min()) - 2, 1), pallets - len(loads))
            loads += [load] * copies
            left -= taken * copies
        return loads


def _values(problem: Problem) -> Array:
    """Volumes, shading into weights as weight becomes what limits a pallet."""
    volume, weight = problem.demand @ problem.volumes, problem.demand @ problem.weights
    if not weight:
        return problem.volumes
    pressure = (weight / problem.rules.max_weight / (volume / problem.rules.room)) ** 4
    share = 0.99 * pressure / (1 + pressure)
    values: Array = (1 - share) * problem.volumes + share * problem.weights * volume / weight
    return values
