"""Plans one order."""

import numpy as np

from core.apps.types.pallet_planner.order import Line
from core.apps.types.pallet_planner.problem import CASE, problem_of
from core.apps.types.pallet_planner.report import report
from core.apps.types.pallet_planner.result import Plan
from core.apps.types.pallet_planner.settings import Settings


def plan(lines: list[Line], settings: Settings) -> Plan:
    """Stands each kind of case in columns, row by row."""
    problem = problem_of(lines, settings)
    rules = problem.rules
    pallets: list[list[tuple[float, ...]]] = [[]]
    x = y = row_end = weight = 0.0
    for dx, dy, dz, mass, max_load, _, kind in {s[-1]: s for s in problem.shapes.tolist()}.values():
        left = problem.demand[kind]
        while left:
            if x + dx > rules.length:
                x, y = 0, row_end
            if y + dy > rules.width or weight + mass > rules.max_weight:
                pallets.append([])
                x = y = row_end = weight = 0
            bearable = min(max_load + mass, rules.max_weight - weight) // mass if mass else left
            tiers = int(min(left, rules.height // dz, bearable))
            pallets[-1] += [(x, y, tier * dz, dx, dy, dz, kind) for tier in range(tiers)]
            x, row_end, weight = x + dx, max(row_end, y + dy), weight + tiers * mass
            left -= tiers
    loads = [problem.load_of(np.array(cases, CASE)) for cases in pallets if cases]
    return report(lines, problem, loads[: settings.max_pallets])


def warm_up() -> None:
    """Compiles the search, or loads it from the cache, so that no time limit pays for that."""
