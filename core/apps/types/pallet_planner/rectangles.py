"""Free areas, kept as lists of the largest rectangles that fit in them. These may overlap."""

from typing import Any

from core.apps.types.pallet_planner.compiled import Array, compiled, record

# The `owner` is the number of the block or case whose top this is.
DECK = -1
RECTANGLE = record("x0 y0 x1 y1 z", "owner")
Row = Any


@compiled
def shared_area(a: Row, x0: float, y0: float, x1: float, y1: float) -> float:
    dx: float = min(a.x1, x1) - max(a.x0, x0)
    dy: float = min(a.y1, y1) - max(a.y0, y0)
    return max(dx, 0.0) * max(dy, 0.0)


@compiled
def contains(a: Row, b: Row) -> bool:
    return bool((a.x0 <= b.x0) & (a.y0 <= b.y0) & (a.x1 >= b.x1) & (a.y1 >= b.y1))


@compiled
def outline(a: Row, x0: float, y0: float, x1: float, y1: float) -> None:
    a.x0, a.y0, a.x1, a.y1 = x0, y0, x1, y1


@compiled
def cut(free: Array, count: int, taken: Row, z: float, narrowest: float) -> int:
    """Takes an area out of the rectangles at height `z`, and returns their new count."""
    end = count
    for index in range(count):
        old = free[index]
        if old.z != z or shared_area(old, taken.x0, taken.y0, taken.x1, taken.y1) == 0:
            continue
        for side in range(4):
            x0 = taken.x1 if side == 0 else old.x0
            x1 = taken.x0 if side == 1 else old.x1
            y0 = taken.y1 if side == 2 else old.y0
            y1 = taken.y0 if side == 3 else old.y1
            if min(x1 - x0, y1 - y0) >= narrowest and end < len(free):
                free[end] = old
                outline(free[end], x0, y0, x1, y1)
                end += 1
        old.z = -1.0
    return tidy(free, count, end)


@compiled
def tidy(free: Array, first_new: int, end: int) -> int:
    """Drops the rectangles with a negative `z`, and new ones that lie inside another."""
    for index in range(first_new, end):
        for other in range(end):
            level = other != index and free[other].z == free[index].z
            if level and contains(free[other], free[index]):
                free[index].z = -1.0
                break
    count = 0
    for index in range(end):
        if free[index].z >= 0:
            if count != index:
                free[count] = free[index]
            count += 1
    return count
