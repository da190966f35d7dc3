"""Beam search over blocks. A partial load is judged by finishing it greedily."""

import math

import numpy as np

from core.apps.types.pallet_planner.blocks.choice import Taste, branch, new_setup
from core.apps.types.pallet_planner.blocks.stack import BLOCK, new_stack
from core.apps.types.pallet_planner.budget import Budget
from core.apps.types.pallet_planner.compiled import Array
from core.apps.types.pallet_planner.problem import CASE, Job

TASTE = Taste()
MOST_BRANCHES = 256


def fill(job: Job, budget: Budget) -> Array:
    """The best load found, as rows of CASE. With no time at all, the greedy one."""
    search = _Search(job)
    width = 1
    while search.sweep(width, budget) and width < MOST_BRANCHES:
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
            children: dict[float, Array] = {}
            for start in beam:
                found = self._branch(start, branches, children)
                pruned |= found == branches
                if budget.left <= 0 or self._best_value >= self._whole_value:
                    return False
            if width == 1:
                return True
            pruned |= len(children) > width
            beam = [children[value] for value in sorted(children, reverse=True)[:width]]
        return pruned

    def _branch(self, start: Array, branches: int, children: dict[float, Array]) -> int:
        best = np.empty(branches + 1, BLOCK)
        ends = np.empty((branches, self._most_blocks), BLOCK)
        found = branch(self._setup, self._empty, start, self._parent, self._child, best, ends)
        for index, value in enumerate(best["merit"][:found].tolist()):
            # Starts that end with the same value nearly always end as the same load.
            if value not in children:
                children[value] = ends[index, : len(start) + 1]
                if value > self._best_value:
                    self._best_value, self._best = value, ends[index, : best["under"][index]]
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
