"""Which space to fill next, and the blocks that suit it best."""

from typing import NamedTuple

import numpy as np

from core.apps.types.pallet_planner.blocks.stack import Stack, bearable, copy, place
from core.apps.types.pallet_planner.compiled import Array, compiled, make_room
from core.apps.types.pallet_planner.problem import UNLIMITED, Job, Rules
from core.apps.types.pallet_planner.rectangles import Row

GAP_STEPS = 2048


class Taste(NamedTuple):
    """What the greedy choice cares for. Found by search on generated orders."""

    # How much a gap counts that nothing can fill.
    side_loss: float = 3.67
    top_loss: float = 2.86
    # The merit lost by stopping well short of the space's far side.
    side_open: float = 0.32
    top_open: float = 0.29
    # Above 1, low spaces are filled sooner.
    height_distance: float = 2.0


class Setup(NamedTuple):
    rules: Rules
    taste: Taste
    shapes: Array
    lost: Array
    """For a gap of so many steps, across (row 0) or up (row 1): what no run of cases can fill."""
    steps_per_length: float
    narrowest: float
    most_of_a_kind: int
    has_load_limits: bool


def new_setup(job: Job, taste: Taste) -> Setup:
    rules, shapes = job.rules, job.shapes
    across, up = np.concatenate([shapes["dx"], shapes["dy"]]), shapes["dz"].copy()
    longest = max(rules.length, rules.width, rules.height)
    common = float(np.gcd.reduce(np.concatenate([across, up]).astype(np.int64)))
    step = max(common, longest / GAP_STEPS)
    lost = np.ones((2, int(longest / step) + 2))
    _tabulate_losses(across, step, lost[0])
    _tabulate_losses(up, step, lost[1])
    return Setup(
        rules,
        taste,
        shapes,
        lost,
        steps_per_length=(1 + 1e-9) / step,
        narrowest=float(across.min()),
        most_of_a_kind=int(job.counts.max()),
        has_load_limits=job.has_load_limits,
    )


@compiled
def _tabulate_losses(sizes: Array, step: float, lost: Array) -> None:
    lost[0] = 0  # First 0 marks the gaps that can be filled exactly.
    for size in sizes:
        steps = max(1, int(size / step))
        if lost[steps]:
            for gap in range(steps, len(lost)):
                lost[gap] = min(lost[gap], lost[gap - steps])
    for gap in range(1, len(lost)):
        if lost[gap]:
            lost[gap] = lost[gap - 1] + step


@compiled
def branch(
    setup: Setup,
    empty: Stack,
    start: Array,
    parent: Stack,
    child: Stack,
    best: Array,
    ends: Array,
    tallies: Array,
) -> int:
    """Places the blocks of `start`, then tries each of the best next ones and finishes greedily.

    Writes each finished load's blocks to a row of `ends`, and its tally to `tallies`. Returns how
    many there are. `best` is working space, with one row more than those.
    """
    # Load is followed down through one block at a time, so a block may not span two.
    join_tops = not setup.has_load_limits
    copy(empty, parent)
    for block in start:
        place(parent, block, setup.shapes[block.shape], setup.narrowest, join_tops)
    found = _choose(setup, parent, best[:-1])
    for index in range(found):
        copy(parent, child)
        block = best[index]
        while True:
            place(child, block, setup.shapes[block.shape], setup.narrowest, join_tops)
            if not _choose(setup, child, best[-1:]):
                break
            block = best[-1]
        tallies[index] = child.tally[0]
        for number in range(child.tally[0].blocks):
            ends[index, number] = child.blocks[number]
    return found


@compiled
def _choose(setup: Setup, stack: Stack, best: Array) -> int:
    """Ranks blocks for the space nearest a corner, and drops spaces that nothing fits."""
    rules, tally, spaces = setup.rules, stack.tally[0], stack.spaces
    while tally.spaces:
        nearest, least = 0, UNLIMITED
        for index in range(tally.spaces):
            space = spaces[index]
            distance = (
                min(space.x0, rules.length - space.x1)
                + min(space.y0, rules.width - space.y1)
                + space.z * setup.taste.height_distance
                - (space.x1 - space.x0) * (space.y1 - space.y0) * 1e-15  # Ties go to the larger.
            )
            if distance < least:
                nearest, least = index, distance
        found = _rank_blocks(setup, stack, spaces[nearest], best)
        if found:
            return found
        tally.spaces -= 1
        spaces[nearest] = spaces[tally.spaces]
    return 0


@compiled
def _rank_blocks(setup: Setup, stack: Stack, space: Row, best: Array) -> int:
    """A block's merit is its value, cut by each gap that it leaves."""
    rules = setup.rules
    length, width, height = space.x1 - space.x0, space.y1 - space.y0, rules.height - space.z
    weight = rules.max_weight - stack.tally[0].weight
    if setup.has_load_limits:
        weight = min(weight, bearable(stack.blocks, space.owner))
    found, to_beat = 0, 0.0
    for index in range(len(setup.shapes)):
        shape = setup.shapes[index]
        if shape.value * setup.most_of_a_kind <= to_beat:
            break
        if (shape.dx > length) | (shape.dy > width) | (shape.dz > height):
            continue
        cases = stack.left[shape.kind]
        if cases * shape.weight > weight:
            cases = int(weight / shape.weight)
        if cases * shape.value <= to_beat:
            continue
        most_x, most_y = int(length / shape.dx), int(width / shape.dy)
        most_z = min(int(height / shape.dz), cases)
        if (most_z - 1) * shape.weight > shape.max_load:
            most_z = int(shape.max_load / shape.weight) + 1
        for nz in range(most_z, 0, -1):
            if shape.value * nz * most_y * most_x <= to_beat:
                break
            column = shape.value * nz * _fit(setup, True, nz * shape.dz, height)
            for ny in range(min(most_y, cases // nz), 0, -1):
                if column * ny * most_x <= to_beat:
                    break
                wall = column * ny * _fit(setup, False, ny * shape.dy, width)
                for nx in range(min(most_x, cases // (nz * ny)), 0, -1):
                    if wall * nx <= to_beat:
                        break
                    merit = wall * nx * _fit(setup, False, nx * shape.dx, length)
                    if merit <= to_beat:
                        continue
                    found = min(found + 1, len(best))
                    block = best[make_room(best, found, merit)]
                    block.merit, block.shape, block.under = merit, index, space.owner
                    block.nx, block.ny, block.nz = nx, ny, nz
                    near_x = space.x0 <= rules.length - space.x1
                    near_y = space.y0 <= rules.width - space.y1
                    block.x = space.x0 if near_x else space.x1 - nx * shape.dx
                    block.y = space.y0 if near_y else space.y1 - ny * shape.dy
                    block.z = space.z
                    if found == len(best):
                        to_beat = best[-1].merit
    return found


@compiled
def _fit(setup: Setup, up: bool, size: float, room: float) -> float:
    """1 for a block that spans the room. Less if it leaves a gap, and least if that is lost."""
    taste, gap = setup.taste, room - size
    loss, opening = (taste.top_loss, taste.top_open) if up else (taste.side_loss, taste.side_open)
    lost: float = setup.lost[int(up), int(gap * setup.steps_per_length)]
    kept = size / (size + lost * loss)
    return kept * kept * (1 - opening if gap > lost + 0.1 * size else 1.0)
