"""The second aim: the same cases on the same number of pallets, low and even."""

from core.apps.types.pallet_planner.bounds import lowest_height
from core.apps.types.pallet_planner.budget import Budget
from core.apps.types.pallet_planner.fewer import EXHAUSTED
from core.apps.types.pallet_planner.loader import Loader
from core.apps.types.pallet_planner.problem import Load


def make_low_and_even(loader: Loader, loads: list[Load], budget: Budget) -> list[Load]:
    if len(loads) > 1:
        loads = _lower_together(loader, loads, budget.share(0.6))
    lowered = []
    for done, load in enumerate(loads):
        lowered += _lower_together(loader, [load], budget.share(1 / (len(loads) - done)))
    return lowered


def _lower_together(loader: Loader, loads: list[Load], budget: Budget) -> list[Load]:
    """Loads the cases again under a lower ceiling. After a miss, asks for less and tries longer."""
    if budget.left <= 0:
        return loads
    problem = loader.problem
    counts = problem.counts_of(loads)
    lowest = lowest_height(problem, counts, len(loads))
    tallest = max(load.height for load in loads)
    drop, seconds = tallest, budget.seconds / 40
    while tallest > lowest and budget.left > 0:
        drop = min(drop, (tallest - lowest) / 2)
        ceiling = tallest - max(drop // 1, 1)
        turn = budget.at_most(seconds if budget.left > 1.5 * seconds else budget.left)
        tried = loader.load_in_turn(counts, loader.values, ceiling, len(loads), turn, budget)
        if (problem.counts_of(tried) == counts).all():
            loads, tallest = tried, max(load.height for load in tried)
            continue
        if turn.spent > EXHAUSTED * turn.seconds:
            seconds *= 1.5
        elif drop < tallest / 1000:
            break
        drop /= 2
        loader.take_turns()
    return loads
