"""Beam search over single cases. The beam is as wide as the time allows."""

import numpy as np

from core.apps.types.pallet_planner.budget import Budget
from core.apps.types.pallet_planner.compiled import Array
from core.apps.types.pallet_planner.problem import CASE, Job
from core.apps.types.pallet_planner.singles.outlook import expand
from core.apps.types.pallet_planner.singles.setup import Taste, new_scratch, new_setup
from core.apps.types.pallet_planner.singles.surface import STEP, advance, new_beam

TASTE = Taste()
BRANCHES = 7
WIDEST = 4000
BEAM_BYTES = 32_000_000


def fill(job: Job, budget: Budget) -> Array:
    """The best load found, as rows of CASE. It is cut short if the time runs out."""
    setup = new_setup(job, TASTE)
    rules, shapes, most_cases = job.rules, job.shapes, job.most_cases
    smallest_base = (shapes["dx"] * shapes["dy"]).min()
    most_tops = min(most_cases, 2 * int(rules.length * rules.width / smallest_base)) + 4
    sizes = most_tops, len(job.counts), most_cases if job.has_load_limits else 0
    widest = min(WIDEST, BEAM_BYTES // sum(part.nbytes for part in new_beam(1, *sizes)) + 1)
    beam, next_beam = new_beam(widest, *sizes), new_beam(widest, *sizes)
    beam.tops[0, 0], beam.top_counts[0], beam.left[0] = setup.deck[0], 1, job.counts
    scratch, steps = new_scratch(most_tops), np.empty(widest * BRANCHES, STEP)
    likely_cases = job.counts.sum() * min(1, 0.9 * rules.room / setup.whole_volume)

    trail, pace = [np.zeros(1, STEP)], _Pace(budget)
    best, best_depth = trail[0][0], 0
    for case in range(most_cases):
        found = steps[: expand(setup, scratch, beam, trail[-1], BRANCHES, steps)]
        if not len(found):
            break
        fullest = np.flatnonzero(found["value"] >= found["value"].max() * (1 - 1e-12))
        lowest = found[fullest[found["height"][fullest].argmin()]]
        if lowest["value"] > best["value"]:
            best, best_depth = lowest.copy(), case + 1
        if budget.is_overdrawn:
            break
        width = pace.next_width(len(trail[-1]), steps_to_go=max(likely_cases - case, 3))
        trail.append(_best_distinct(found, min(width, widest)))
        advance(beam, trail[-1], shapes, case, rules.tolerance, next_beam)
        beam, next_beam = next_beam, beam

    rows = []
    for earlier in reversed(trail[:best_depth]):
        dx, dy, dz, *_, kind = shapes[best["shape"]].item()
        rows.append((best["x"], best["y"], best["z"], dx, dy, dz, kind))
        best = earlier[best["parent"]]
    return np.array(rows, CASE)


class _Pace:
    """Spreads the time that is left over the steps to come, at the cost of the latest ones."""

    def __init__(self, budget: Budget) -> None:
        self._budget, self._left = budget, budget.left
        # A first step is mostly overhead, which would make the beam start too narrow.
        self._seconds, self._loads = 1e-6, 10.0

    def next_width(self, last_width: int, steps_to_go: float) -> int:
        before, self._left = self._left, self._budget.left
        self._seconds = 0.6 * self._seconds + max(before - self._left, 1e-6)
        self._loads = 0.6 * self._loads + last_width
        return max(1, int(self._left / steps_to_go * self._loads / self._seconds))


def _best_distinct(steps: Array, width: int) -> Array:
    ranking = np.argsort(-steps["merit"])[: 4 * width]
    _, firsts = np.unique(steps["key"][ranking], return_index=True)
    firsts.sort()
    return steps.take(ranking[firsts[:width]])
