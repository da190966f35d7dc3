"""Whether the tops beneath a spot can hold a case."""

from core.apps.types.pallet_planner.compiled import compiled
from core.apps.types.pallet_planner.problem import UNLIMITED
from core.apps.types.pallet_planner.rectangles import Row, outline, shared_area
from core.apps.types.pallet_planner.singles.setup import Scratch, Setup
from core.apps.types.pallet_planner.singles.surface import Beam, bearable


@compiled
def gather_supports(
    setup: Setup, scratch: Scratch, beam: Beam, load: int, area: Row, z: float
) -> tuple[int, float]:
    """Lists the tops just below `z` within the area, then the rectangle around them all.

    Returns their number, which is 0 unless one is right at `z`, and their firm area.
    """
    count, firm, touches = 0, 0.0, False
    x0, y0, x1, y1 = area.x1, area.y1, area.x0, area.y0
    for top in beam.tops[load, : beam.top_counts[load]]:
        if top.z > z:
            break
        shared = shared_area(top, area.x0, area.y0, area.x1, area.y1)
        if shared and top.z >= z - setup.rules.tolerance:
            scratch.supports[count] = top
            scratch.bearable[count] = bearable(beam, load, top.owner)
            count += 1
            firm += shared
            touches |= top.z == z
            x0, y0, x1, y1 = min(x0, top.x0), min(y0, top.y0), max(x1, top.x1), max(y1, top.y1)
    outline(scratch.supports[count], x0, y0, x1, y1)
    return count if touches else 0, firm


@compiled
def firm_area(
    scratch: Scratch, supports: int, shape: Row, x: float, y: float, z: float, reach: float
) -> float:
    """The supported area, or 0 if the case would hover, tip, or crush what is beneath it.

    Leaves the case's footing in `scratch.trial`.
    """
    firm, touches, centred, on_edge = 0.0, False, False, False
    mid_x, mid_y = x + shape.dx / 2, y + shape.dy / 2
    x0, y0, x1, y1 = UNLIMITED, UNLIMITED, 0.0, 0.0
    for index in range(supports):
        top = scratch.supports[index]
        shared = shared_area(top, x, y, x + shape.dx, y + shape.dy)
        if shared and shape.weight > scratch.bearable[index]:
            return 0.0
        if not shared or top.z < z - reach:
            continue
        firm += shared
        touches |= top.z == z
        inset = min(mid_x - top.x0, top.x1 - mid_x, mid_y - top.y0, top.y1 - mid_y)
        centred |= inset > 0
        on_edge |= inset == 0
        left, right = max(top.foot_x0, x), min(top.foot_x1, x + shape.dx)
        front, back = max(top.foot_y0, y), min(top.foot_y1, y + shape.dy)
        if left < right and front < back:
            x0, y0, x1, y1 = min(x0, left), min(y0, front), max(x1, right), max(y1, back)
    trial = scratch.trial[0]
    trial.foot_x0, trial.foot_y0, trial.foot_x1, trial.foot_y1 = x0, y0, x1, y1
    # With over half of the base supported, an edge under the centre is a seam, not a brink.
    centred |= on_edge and 2 * firm > shape.dx * shape.dy
    return firm if touches and centred and x0 < mid_x < x1 and y0 < mid_y < y1 else 0.0


@compiled
def strain_of(
    setup: Setup, scratch: Scratch, supports: int, shape: Row, x: float, y: float, z: float
) -> float:
    """The room likely to be lost above a case, since it or its supports can bear too little."""
    taste, base = setup.taste, shape.dx * shape.dy
    spare, touched = shape.max_load, 0
    for index in range(supports):
        if shared_area(scratch.supports[index], x, y, x + shape.dx, y + shape.dy):
            spare = min(spare, scratch.bearable[index] - shape.weight)
            touched += 1
    above = base * max(setup.likely_height - z - shape.dz, 0.0)
    strain: float = (
        taste.weak_case * max(above - shape.max_load * setup.volume_per_weight, 0.0)
        + taste.weak_stack * max(above - spare * setup.volume_per_weight, 0.0)
        + taste.bridge
        * (touched - 1)
        * above
        * min(above / (spare * setup.volume_per_weight + 1), 1.0)
    )
    return strain
