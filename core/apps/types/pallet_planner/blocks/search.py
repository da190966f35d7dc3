"""Beam search over blocks. A partial load is judged by finishing it greedily."""

import math
from collections import defaultdict
from itertools import zip_longest

import numpy as np

from core.apps.types.pallet_planner.blocks.choice import Taste, branch, new_setup
from core.apps.types.pallet_planner.blocks.stack import BLOCK, TALLY, new_stack
from core.apps.types.pallet_planner.budget import Budget
from core.apps.types.pallet_planner.compiled import Array
from core.apps.types.pallet_planner.problem import CASE, Job

TASTE = Taste()
MOST_BRANCHES = 256

# Partial loads, by the value that they end with.
Children = dict[float, list[Array]]


def fill(job: Job, budget: Budget) -> Array:
    """The best load found, as rows of CASE. With no time at all, the greedy one."""
    search = _Search(job)
    unfinished = search.sweep(1, budget)
    greedy_seconds, width = budget.spent, 2
    # A sweep's first look at the clock comes after it has finished a few loads.
    while unfinished and width <= MOST_BRANCHES and budget.left > 4 * greedy_seconds:
        unfinished = search.sweep(width, budget)
        width = math.ceil(width * 1.5)
    return search.cases()


class _Search:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._setup = new_setup(job, TASTE)
        self._most_blocks = job.most_cases
        self._empty, self._parent, self._child = (
            new_stack(job, self._most_blocks) for _ in range(3)
        )
        values = np.zeros(len(job.counts))
        values[job.shapes["kind"]] = job.shapes["value"]
        self._whole_value = values @ job.counts * (1 - 1e-12)
        self._best = np.zeros(0, BLOCK)
        self._best_value = 0.0

    def sweep(self, width: int, budget: Budget) -> bool:
        """One pass from the empty pallet to full ones. True if a wider pass might do better."""
        beam = [self._best[:0]]
        pruned = False
        while beam:
            # The first block matters most, and the beam has only one state to spend on.
            branches = width if len(beam[0]) else min(width * width, MOST_BRANCHES)
            children: Children = defaultdict(list)
            for start in beam:
                found = self._branch(start, branches, children)
                pruned |= found == branches
                if budget.left <= 0 or self._best_value >= self._whole_value:
                    return False
            if width == 1:
                return True
            # Starts that end with the same value often end as the same load, so they come last.
            groups = [children[value] for value in sorted(children, reverse=True)[:width]]
            beam = [start for rank in zip_longest(*groups) for start in rank if start is not None]
            pruned |= len(beam) >= width
            del beam[width:]
        return pruned

    def _branch(self, start: Array, branches: int, children: Children) -> int:
        best = np.empty(branches + 1, BLOCK)
        ends = np.empty((branches, self._most_blocks), BLOCK)
        tallies = np.empty(branches, TALLY)
        found = branch(
            self._setup, self._empty, start, self._parent, self._child, best, ends, tallies
        )
        for index, (value, _, _, blocks) in enumerate(tallies[:found].tolist()):
            children[value].append(ends[index, : len(start) + 1].copy())
            if value > self._best_value:
                self._best_value, self._best = value, ends[index, :blocks]
        return found

    def cases(self) -> Array:
        rows = []
        for x, y, z, _, _, shape, nx, ny, nz, _ in self._best.tolist():
            dx, dy, dz, *_, kind = self._job.shapes[shape].item()
            rows += [
                (x + i * dx, y + j * dy, z + k * dz, dx, dy, dz, kind)
                for k in range(nz)
                for j in range(ny)
                for i in range(nx)
            ]
        return np.array(rows, CASE)
