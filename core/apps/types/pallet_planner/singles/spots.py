"""Finds where the next case may go, and keeps the spots that look best at first sight."""

from core.apps.types.pallet_planner.compiled import Array, compiled, make_room
from core.apps.types.pallet_planner.problem import UNLIMITED
from core.apps.types.pallet_planner.rectangles import Row, shared_area
from core.apps.types.pallet_planner.singles.setup import Scratch, Setup
from core.apps.types.pallet_planner.singles.support import firm_area, gather_supports, strain_of
from core.apps.types.pallet_planner.singles.surface import Beam, free_areas


@compiled
def find_spots(
    setup: Setup, scratch: Scratch, beam: Beam, load: int, last: Row, best: Array
) -> int:
    """Ranks spots on the lowest tops that can take a case, and on the next ones up."""
    rules, taste, needs = setup.rules, setup.taste, scratch.needs[0]
    tops, left = beam.tops[load, : beam.top_counts[load]], beam.left[load]
    found, to_beat = 0, -UNLIMITED
    z, lowest = -1.0, UNLIMITED
    for top in tops:
        if top.z == z or top.z < last.level:
            continue
        if z > lowest + setup.reach:
            break
        z = top.z
        wait = max(z - lowest, 0.0) * taste.spot_wait * setup.usual_side**2
        for index in range(free_areas(tops, z, setup.deck[0], needs.short, scratch.free)):
            area = scratch.free[index]
            supports, firm = gather_supports(setup, scratch, beam, load, area, z)
            if not supports or firm < needs.area * rules.min_support:
                continue
            length, width, height = area.x1 - area.x0, area.y1 - area.y0, rules.height - z
            for number in range(len(setup.shapes)):
                shape = setup.shapes[number]
                base = shape.dx * shape.dy
                if (
                    (left[shape.kind] == 0)
                    | (shape.dx > length)
                    | (shape.dy > width)
                    | (shape.dz > height)
                    | (base * rules.min_support > firm)
                    | (last.weight + shape.weight > rules.max_weight)
                ):
                    continue
                merit = _shape_merit(setup, tops, number, area, z) - wait
                unit = base * setup.usual_height
                if not _position(
                    setup, scratch, supports, shape, area, z, (to_beat - merit) / unit
                ):
                    continue
                lowest = min(lowest, z)
                merit += scratch.spot[0].merit * unit
                found = min(found + 1, len(best))
                rank = make_room(best, found, merit)
                best[rank] = scratch.spot[0]
                best[rank].merit, best[rank].shape, best[rank].z = merit, number, z
                if found == len(best):
                    to_beat = best[-1].merit
    return found


@compiled
def _shape_merit(setup: Setup, tops: Array, number: int, area: Row, z: float) -> float:
    taste, shape = setup.taste, setup.shapes[number]
    base, new_top = shape.dx * shape.dy, z + shape.dz
    per_base = taste.spot_base * setup.usual_height
    per_base -= taste.spot_peak * max(new_top - tops[-1].z, 0.0)
    near = taste.near * setup.usual_side
    x0, y0, x1, y1 = area.x0 - near, area.y0 - near, area.x1 + near, area.y1 + near
    for top in tops:
        if abs(top.z - new_top) <= setup.reach and shared_area(top, x0, y0, x1, y1):
            per_base += taste.spot_level * setup.usual_height
            break
    merit: float = taste.spot_worth * (setup.worth[number] - base * shape.dz) + per_base * base
    return merit


@compiled
def _position(
    setup: Setup, scratch: Scratch, supports: int, shape: Row, area: Row, z: float, to_beat: float
) -> bool:
    """Writes the best stable position within the area to `scratch.spot`, if one beats the mark."""
    taste, spot, around = setup.taste, scratch.spot[0], scratch.supports[supports]
    narrowest, base = scratch.needs[0].short, shape.dx * shape.dy
    most_from_support = max(taste.spot_support, taste.spot_support * setup.rules.min_support)
    if 4 * taste.spot_flush + most_from_support <= to_beat:
        return False
    xs = _starts(area.x0, area.x1, around.x0, around.x1, shape.dx)
    ys = _starts(area.y0, area.y1, around.y0, around.y1, shape.dy)
    found = False
    for i in range(4):
        x = xs[i]
        if i and x == xs[i - 1]:
            continue
        flush_x, sliver_x = _gaps(x - area.x0, area.x1 - x - shape.dx, shape.dx, narrowest)
        for j in range(4):
            y = ys[j]
            if j and y == ys[j - 1]:
                continue
            flush_y, sliver_y = _gaps(y - area.y0, area.y1 - y - shape.dy, shape.dy, narrowest)
            flush = flush_x + flush_y
            merit = taste.spot_flush * flush - taste.spot_sliver * (sliver_x + sliver_y)
            if merit + most_from_support <= to_beat:
                continue
            firm = firm_area(scratch, supports, shape, x, y, z, setup.reach)
            merit += taste.spot_support * firm / base
            if not firm or firm < setup.rules.min_support * base:
                continue
            strain = (
                strain_of(setup, scratch, supports, shape, x, y, z)
                if setup.has_load_limits
                else 0.0
            )
            merit -= strain / (base * setup.usual_height)
            if merit > to_beat:
                found, to_beat = True, merit
                scratch.spot[0] = scratch.trial[0]
                spot.x, spot.y, spot.merit = x, y, merit
                spot.credit = (
                    taste.flush * flush * base + taste.support * firm
                ) * setup.usual_height - strain
    return found


@compiled
def _starts(
    low: float, high: float, firm_low: float, firm_high: float, size: float
) -> tuple[float, float, float, float]:
    """Along one axis, in order: against either end of the area, or either end of the supports."""
    last = high - size
    a, b = min(max(firm_low, low), last), min(max(firm_high - size, low), last)
    return low, min(a, b), max(a, b), last


@compiled
def _gaps(before: float, after: float, size: float, narrowest: float) -> tuple[float, float]:
    """How many sides are flush, and the share of the size in gaps too narrow for any case."""
    flush = max(1 - 4 * before / narrowest, 0.0) + max(1 - 4 * after / narrowest, 0.0)
    return flush, (before * (before < narrowest) + after * (after < narrowest)) / size
