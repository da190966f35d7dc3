"""A pallet partly loaded with blocks: the flat spaces that are left, and what they can bear."""

from typing import NamedTuple

import numpy as np

from core.apps.types.pallet_planner.compiled import Array, compiled, record
from core.apps.types.pallet_planner.problem import UNLIMITED, Job
from core.apps.types.pallet_planner.rectangles import (
    DECK,
    RECTANGLE,
    Row,
    contains,
    cut,
    outline,
    tidy,
)

# A block is nx by ny by nz cases of one shape. It stands on the block numbered `under`, and its
# lowest cases can bear `spare` more.
BLOCK = record("x y z merit spare", "shape nx ny nz under")
TALLY = record("value weight", "spaces blocks")


class Stack(NamedTuple):
    tally: Array
    spaces: Array
    blocks: Array
    left: Array


def new_stack(job: Job, most_blocks: int) -> Stack:
    spaces = np.zeros(4 * most_blocks + 16, RECTANGLE)
    spaces[0] = (0, 0, job.rules.length, job.rules.width, 0, DECK)
    tally = np.array([(0, 0, 1, 0)], TALLY)
    return Stack(tally, spaces, np.zeros(most_blocks, BLOCK), job.counts.copy())


@compiled
def copy(source: Stack, target: Stack) -> None:
    target.tally[0] = source.tally[0]
    for index in range(source.tally[0].spaces):
        target.spaces[index] = source.spaces[index]
    for index in range(source.tally[0].blocks):
        target.blocks[index] = source.blocks[index]
    for kind in range(len(source.left)):
        target.left[kind] = source.left[kind]


@compiled
def bearable(blocks: Array, under: int) -> float:
    spare = UNLIMITED
    while under != DECK:
        spare = min(spare, blocks[under].spare)
        under = blocks[under].under
    return spare


@compiled
def place(stack: Stack, block: Row, shape: Row, narrowest: float, join_tops: bool) -> None:
    tally, spaces = stack.tally[0], stack.spaces
    cases = block.nx * block.ny * block.nz
    stack.left[shape.kind] -= cases
    tally.value += cases * shape.value
    tally.weight += cases * shape.weight
    stack.blocks[tally.blocks] = block
    stack.blocks[tally.blocks].spare = shape.max_load - (block.nz - 1) * shape.weight
    under = block.under
    while under != DECK:
        stack.blocks[under].spare -= cases * shape.weight
        under = stack.blocks[under].under

    # The last row is working space, and the one before it is kept free for the new top.
    top = spaces[-1]
    outline(top, block.x, block.y, block.x + block.nx * shape.dx, block.y + block.ny * shape.dy)
    top.z, top.owner = block.z + block.nz * shape.dz, tally.blocks
    count = cut(spaces[:-2], min(tally.spaces, len(spaces) - 2), top, block.z, narrowest)
    spaces[count] = top
    tally.spaces = _join(spaces[:-1], count, narrowest) if join_tops else count + 1
    tally.blocks += 1


@compiled
def _join(spaces: Array, newest: int, narrowest: float) -> int:
    """Adds the spaces that span the newest one and its level neighbours. Returns the count."""
    top, end = spaces[newest], newest + 1
    for index in range(newest):
        old = spaces[index]
        if old.z != top.z:
            continue
        x0, x1 = max(old.x0, top.x0), min(old.x1, top.x1)
        y0, y1 = max(old.y0, top.y0), min(old.y1, top.y1)
        if x0 == x1 and y1 - y0 >= narrowest:
            x0, x1 = min(old.x0, top.x0), max(old.x1, top.x1)
        elif y0 == y1 and x1 - x0 >= narrowest:
            y0, y1 = min(old.y0, top.y0), max(old.y1, top.y1)
        else:
            continue
        if end < len(spaces):
            spaces[end] = top
            outline(spaces[end], x0, y0, x1, y1)
            if contains(spaces[end], old):
                old.z = -1.0
            end += 1
    return end if end == newest + 1 else tidy(spaces, newest, end)
