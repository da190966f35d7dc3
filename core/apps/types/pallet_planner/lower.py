"""The second aim: the same cases on the same number of pallets, low and even."""

from core.apps.types.pallet_planner.bounds import lowest_height
from core.apps.types.pallet_planner.budget import Budget
from core.apps.types.pallet_planner.fewer import EXHAUSTED, SECONDS_A_CASE, repriced
from core.apps.types.pallet_planner.loader import Loader
from core.apps.types.pallet_planner.problem import Load

# Loads count as even once the shortest is this share of the tallest.
EVEN = 0.85


def make_low_and_even(loader: Loader, loads: list[Load], budget: Budget) -> list[Load]:
    if len(loads) > 1:
        loads = _lower_together(loader, loads, budget.share(0.7 if len(loads) == 2 else 0.5))
    # Loading all of many pallets again may fail where sharing between two succeeds.
    for _ in range(len(loads) - 1):
        shortest, *others, tallest = sorted(loads, key=lambda load: load.height)
        if shortest.height > EVEN * tallest.height or budget.left < budget.seconds / 5:
            break
        loads = others + _lower_together(loader, [tallest, shortest], budget.share(0.2))
    lowered = []
    for done, load in enumerate(loads):
        lowered += _lower_together(loader, [load], budget.share(1 / (len(loads) - done)))
    return sorted(lowered, key=lambda load: -load.height)


def _lower_together(loader: Loader, loads: list[Load], budget: Budget) -> list[Load]:
    """Loads the cases again under a lower ceiling. After a miss, asks for less and tries longer."""
    if budget.left <= 0:
        return loads
    problem = loader.problem
    counts, values = problem.counts_of(loads), loader.values
    lowest = lowest_height(problem, counts, len(loads))
    tallest = max(load.height for load in loads)
    best = loads
    drop, seconds = tallest, max(budget.seconds / 40, SECONDS_A_CASE * counts.sum())
    while tallest > lowest and budget.left > 0:
        drop = min(drop, (tallest - lowest) / 2)
        ceiling = tallest - max(drop // 1, 1)
        turn = budget.about(seconds)
        tried = loader.load_in_turn(counts, values, ceiling, len(best), turn, budget)
        left = counts - problem.counts_of(tried)
        if not left.any():
            best = min(best, tried, key=_unevenness)
            tallest = max(load.height for load in tried)
            drop *= 2
            continue
        if turn.spent > EXHAUSTED * turn.seconds:
            seconds *= 1.5
        elif drop < tallest / 1000:
            break
        drop /= 2
        values = repriced(values, counts, left)
        loader.take_turns()
    return best


def _unevenness(loads: list[Load]) -> tuple[int, float]:
    """Squares grow with the summed heights, and with the differences between them."""
    return len(loads), sum(load.height**2 for load in loads)
