"""Plans one order: a quick plan first, then fewer pallets, then lower loads."""

import time

from core.apps.types.pallet_planner.bounds import fewest_pallets, lowest_height
from core.apps.types.pallet_planner.budget import Budget, Clock
from core.apps.types.pallet_planner.fewer import load_more_volume, use_fewer_pallets
from core.apps.types.pallet_planner.loader import Loader
from core.apps.types.pallet_planner.lower import make_low_and_even
from core.apps.types.pallet_planner.order import Line
from core.apps.types.pallet_planner.problem import Load, Problem, problem_of
from core.apps.types.pallet_planner.report import report
from core.apps.types.pallet_planner.result import Plan
from core.apps.types.pallet_planner.settings import Settings


def plan(lines: list[Line], settings: Settings, clock: Clock = time.perf_counter) -> Plan:
    budget = Budget(settings.time_limit_seconds, clock)
    problem = problem_of(lines, settings)
    loads = _search(problem, settings.max_pallets, budget) if len(problem.demand) else []
    return report(lines, problem, loads)


def warm_up() -> None:
    """Compiles the searches, or loads them from the cache, so that no time limit pays for that."""
    line = Line(sku="", quantity=2, length_mm=400, width_mm=300, height_mm=200)
    Loader(problem_of([line], Settings())).race(Budget(60, time.perf_counter))


def _search(problem: Problem, max_pallets: int | None, budget: Budget) -> list[Load]:
    loader, demand = Loader(problem), problem.demand
    fewest = fewest_pallets(problem)
    loads = loader.load_in_turn(
        demand, loader.values, problem.rules.height, int(demand.sum()), budget.share(0)
    )
    if len(loads) == 1 and loads[0].height <= lowest_height(problem, demand, 1):
        return loads
    if budget.left > 0:
        loader.race(budget.share(min(0.05, 1 / len(loads))))

    if max_pallets and len(loads) > max_pallets:
        fullest = sorted(loads, key=lambda load: -load.volume)[:max_pallets]
        if fewest <= max_pallets:
            loads = use_fewer_pallets(loader, loads, fewest, budget.share(0.2))
        if len(loads) > max_pallets:
            loads = load_more_volume(loader, fullest, max_pallets, budget.share(0.95))
    if (problem.counts_of(loads) == demand).all():
        loads = use_fewer_pallets(loader, loads, fewest, budget.share(0.85))
    return make_low_and_even(loader, loads, budget)
