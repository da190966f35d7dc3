"""Beam search over single cases. The beam is as wide as the time allows."""

import numpy as np

from core.apps.types.pallet_planner.budget import Budget
from core.apps.types.pallet_planner.compiled import Array
from core.apps.types.pallet_planner.problem import CASE, Job
from core.apps.types.pallet_planner.singles.outlook import expand
from core.apps.types.pallet_planner.singles.setup import Taste, new_setup
from core.apps.types.pallet_planner.singles.spots import new_scratch
from core.apps.types.pallet_planner.singles.surface import STEP, advance, new_beam

TASTE = Taste()
BRANCHES = 7
WIDEST = 4000
BEAM_BYTES = 32_000_000
FIXED = 0


def fill(job: Job, budget: Budget) -> Array:
    """The best load found, as rows of CASE. It is cut short if the time runs out."""
    setup = new_setup(job, TASTE)
    rules, shapes, most_cases = job.rules, job.shapes, job.most_cases
    smallest_base = (shapes["dx"] * shapes["dy"]).min()
    most_tops = min(most_cases, 2 * int(rules.length * rules.width / smallest_base)) + 4
    limited_cases = most_cases if job.has_load_limits else 0
    load_bytes = 48 * most_tops + 4 * len(job.counts) + limited_cases * (16 + limited_cases // 8)
    widest = FIXED or min(WIDEST, BEAM_BYTES // load_bytes + 1)
    beam, spare_beam = (new_beam(widest, most_tops, len(job.counts), limited_cases) for _ in "ab")
    beam.tops[0, 0], beam.top_counts[0], beam.left[0] = setup.deck[0], 1, job.counts
    scratch, steps = new_scratch(most_tops), np.empty(widest * BRANCHES, STEP)
    expected_cases = job.counts.sum() * min(1, 0.9 * rules.room / setup.whole_volume)

    trail = [np.zeros(1, STEP)]
    best, best_depth = trail[0][0], 0
    spent, expanded, left = 0.0, 10.0, budget.left
    for case in range(most_cases):
        found = steps[: expand(setup, scratch, beam, trail[-1], BRANCHES, steps)]
        if not len(found):
            break
        fullest = np.flatnonzero(found["value"] >= found["value"].max() * (1 - 1e-12))
        record = found[fullest[found["height"][fullest].argmin()]]
        if record["value"] > best["value"]:
            best, best_depth = record.copy(), case + 1
        now = budget.left
        spent, expanded = 0.6 * spent + left - now, 0.6 * expanded + len(trail[-1])
        cost = spent / expanded
        left = now
        if budget.is_overdrawn:
            break
        width = FIXED or max(1, min(int(left / (cost + 1e-9) / max(expected_cases - case, 3)), widest))
        trail.append(_best_distinct(found, width))
        advance(beam, trail[-1], shapes, case, rules.tolerance, spare_beam)
        beam, spare_beam = spare_beam, beam

    rows = []
    for depth in range(best_depth, 0, -1):
        dx, dy, dz, *_, kind = shapes[best["shape"]].item()
        rows.append((best["x"], best["y"], best["z"], dx, dy, dz, kind))
        best = trail[depth - 1][best["parent"]]
    return np.array(rows, CASE)


def _best_distinct(steps: Array, width: int) -> Array:
    ranking = np.argsort(-steps["merit"])[: 4 * width]
    _, firsts = np.unique(steps["key"][ranking], return_index=True)
    firsts.sort()
    return steps.take(ranking[firsts[:width]])
