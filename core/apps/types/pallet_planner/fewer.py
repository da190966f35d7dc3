"""The first aim: every case on the fewest pallets, or the most volume on the pallets allowed."""

import numpy as np

from core.apps.types.pallet_planner.budget import Budget
from core.apps.types.pallet_planner.compiled import Array
from core.apps.types.pallet_planner.loader import Loader
from core.apps.types.pallet_planner.patterns import Patterns
from core.apps.types.pallet_planner.problem import Load, Problem

MOST_PATTERN_KINDS = 40
# A search that ends within this share of its time has run out of things to try.
EXHAUSTED = 0.2
# After this many such tries, more time will not help.
PATIENCE = 6
REPRICING = 0.15
# A try with less time than this is hardly more than greedy.
SECONDS_A_CASE = 2e-4


def use_fewer_pallets(loader: Loader, loads: list[Load], fewest: int, budget: Budget) -> list[Load]:
    """Improves on loads that hold the whole order."""
    problem, random = loader.problem, np.random.default_rng(0)
    if len(loads) > max(fewest, 2) and len(problem.demand) <= MOST_PATTERN_KINDS:
        loads = _by_repricing(loader, loads, fewest, budget.share(0.3))
        if len(loads) > 2:
            return _by_patterns(loader, Patterns(loader, random), loads, fewest, budget)
    return _by_repricing(loader, loads, fewest, budget)


def _by_patterns(
    loader: Loader, patterns: Patterns, loads: list[Load], fewest: int, budget: Budget
) -> list[Load]:
    patterns.learn(loads)
    seconds_a_try = budget.left / 200 / len(loader.problem.demand)
    idle_tries = 0
    # A quick try may still end differently by chance, so it takes more of them to give up.
    while len(loads) > fewest and budget.left > 0 and idle_tries < 5 * PATIENCE:
        turn = budget.share(1)
        loads = patterns.plan(len(loads) - 1, seconds_a_try, turn) or loads
        if turn.spent < EXHAUSTED * seconds_a_try:
            idle_tries += 1
        seconds_a_try = min(seconds_a_try * 1.25, budget.seconds / 50)
        loader.take_turns()
    return loads


def _by_repricing(loader: Loader, loads: list[Load], fewest: int, budget: Budget) -> list[Load]:
    """Tries for one pallet fewer, again and again."""
    problem, values = loader.problem, loader.values
    height = problem.rules.height
    seconds = max(budget.seconds / 25, SECONDS_A_CASE * problem.demand.sum())
    idle_tries = 0
    while len(loads) > fewest and budget.left > 0 and idle_tries < PATIENCE:
        turn = budget.about(seconds)
        tried = loader.load_in_turn(problem.demand, values, height, len(loads) - 1, turn, budget)
        left = problem.demand - problem.counts_of(tried)
        if not left.any():
            loads = tried
            continue
        values = repriced(values, problem.demand, left)
        if turn.spent < EXHAUSTED * turn.seconds:
            idle_tries += 1
        seconds *= 1.4
        loader.take_turns()
    return loads


def repriced(values: Array, counts: Array, left: Array) -> Array:
    """Cases that were left over are worth more in the next try, so that they go in sooner."""
    raised: Array = values * (1 + REPRICING * left / counts.clip(1))
    return raised * float(values @ counts / (raised @ counts))


def load_more_volume(loader: Loader, loads: list[Load], pallets: int, budget: Budget) -> list[Load]:
    """Improves on loads that leave cases behind."""
    problem = loader.problem
    offers = [problem.demand]
    if problem.demand @ problem.weights > pallets * problem.rules.max_weight:
        offers += [_lightest(problem, pallets * slack) for slack in (1, 1.1, 1.4)]
    for done, offer in enumerate(offers):
        turn = budget.share(1 / (len(offers) - done))
        tried = loader.load_in_turn(
            offer, problem.volumes, problem.rules.height, pallets, turn, budget
        )
        loads = max(loads, tried, key=lambda own: sum(load.volume for load in own))
    return loads


def _lightest(problem: Problem, pallets: float) -> Array:
    """The cases with the most volume for their weight, up to the weight of so many pallets."""
    counts, room = problem.demand.copy(), pallets * problem.rules.max_weight
    for kind in np.argsort(problem.weights / problem.volumes):
        if problem.weights[kind]:
            counts[kind] = min(counts[kind], room // problem.weights[kind])
            room -= counts[kind] * problem.weights[kind]
    return counts
