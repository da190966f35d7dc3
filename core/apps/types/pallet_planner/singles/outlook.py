"""Judges a partial load by the room that it has wasted, and is likely to waste."""

from core.apps.types.pallet_planner.compiled import Array, compiled
from core.apps.types.pallet_planner.problem import UNLIMITED
from core.apps.types.pallet_planner.rectangles import Row, shared_area
from core.apps.types.pallet_planner.singles.setup import Scratch, Setup
from core.apps.types.pallet_planner.singles.spots import find_spots
from core.apps.types.pallet_planner.singles.surface import Beam, add_top, free_areas


@compiled
def expand(
    setup: Setup, scratch: Scratch, beam: Beam, lasts: Array, branches: int, steps: Array
) -> int:
    """Writes the most promising next steps of each load, judged, and returns their number."""
    count = 0
    for load in range(len(lasts)):
        last, tops = lasts[load], beam.tops[load, : beam.top_counts[load]]
        if len(tops) + 2 > beam.tops.shape[1]:
            continue
        _note_needs(setup.shapes, beam.left[load], scratch.needs[0])
        found = find_spots(setup, scratch, beam, load, last, steps[count : count + branches])
        for step in steps[count : count + found]:
            shape = setup.shapes[step.shape]
            step.parent = load
            step.level = max(last.level, step.z - setup.reach)
            step.height = max(last.height, step.z + shape.dz)
            step.value = last.value + shape.value
            step.volume = last.volume + shape.dx * shape.dy * shape.dz
            step.weight = last.weight + shape.weight
            step.credit += last.credit + setup.worth[step.shape]
            step.key = last.key + _key(step, shape)
            after = add_top(tops, step, shape, 0, setup.reach, scratch.tops)
            step.merit = step.credit + _outlook(setup, scratch, scratch.tops[:after], step)
        count += found
    return count


@compiled
def _note_needs(shapes: Array, left: Array, needs: Row) -> None:
    short = long = area = height = UNLIMITED
    for shape in shapes:
        if left[shape.kind]:
            short, long = min(short, shape.dx, shape.dy), min(long, max(shape.dx, shape.dy))
            area, height = min(area, shape.dx * shape.dy), min(height, shape.dz)
    needs.short, needs.long, needs.area, needs.height = short, long, area, height


@compiled
def _key(step: Row, shape: Row) -> int:
    """Loads of the same shapes at the same heights share a key, and only the best is kept."""
    mixed = (int(step.z) * 1_000_003 + int(step.shape) + 1) * 0x2545F4914F6CDD1D
    return (mixed ^ mixed >> 29) * 0x2545F4914F6CDD1D


@compiled
def _outlook(setup: Setup, scratch: Scratch, tops: Array, step: Row) -> float:
    """Minus the room used up, corrected by how well the surface can be built on."""
    rules, taste, needs = setup.rules, setup.taste, scratch.needs[0]
    deck_area = rules.length * rules.width
    low = 0
    while low < len(tops) and tops[low].z <= step.z + setup.reach:
        low += 1
    # Live area is that on which more can be stacked.
    open_area = live = _usable_area(setup, scratch, tops, low, step.z + setup.reach)
    moment, squares, cramped = live * step.z, 0.0, 0.0
    for top in tops[low:]:
        area = (top.x1 - top.x0) * (top.y1 - top.y0)
        live += area
        squares += area * area
        full = rules.height - top.z < needs.height
        moment += area * (rules.height if full else top.z)
        if not full and rules.height - top.z < setup.usual_height:
            cramped += area
    mean = moment / live if live else step.height
    rough = open_area * abs(step.z - mean)
    for top in tops[low:]:
        rough += (top.x1 - top.x0) * (top.y1 - top.y0) * abs(top.z - mean)
    to_come = (setup.whole_volume - step.volume) / (deck_area * taste.expected_density)
    peak = max(step.height - mean - to_come, 0.0)
    surface = (
        taste.live * live
        + taste.open_area * open_area
        - taste.headroom * cramped
        + taste.level_tops * _level_edges(setup, tops[low:]) * setup.usual_side
        + taste.large_tops * squares / setup.usual_side**2
    )
    outlook: float = (
        surface * setup.usual_height - taste.rough * rough - deck_area * (mean + taste.peak * peak)
    )
    return outlook


@compiled
def _usable_area(setup: Setup, scratch: Scratch, tops: Array, low: int, z: float) -> float:
    """About how much of the first `low` tops can still take a case. Tight places count less."""
    taste, needs, free = setup.taste, scratch.needs[0], scratch.free
    if not low:
        return 0.0
    usable = 0.0
    for index in range(free_areas(tops[low:], z, setup.deck[0], needs.short, free)):
        area, firm = free[index], 0.0
        for top in tops[:low]:
            firm += shared_area(top, area.x0, area.y0, area.x1, area.y1)
        dx, dy = area.x1 - area.x0, area.y1 - area.y0
        slack = min(
            min(dx, dy) / needs.short,
            max(dx, dy) / needs.long,
            (firm / (needs.area * max(setup.rules.min_support, 0.5))) ** 0.5,
        )
        use = min(taste.tight_use + taste.roomy_use * (slack - 1), 1.0) if slack >= 1 else 0.0
        scratch.uses[index] = use
        if not use:
            continue
        counted = 0.0
        for earlier in range(index):
            other = free[earlier]
            x0, x1 = max(area.x0, other.x0), min(area.x1, other.x1)
            y0, y1 = max(area.y0, other.y0), min(area.y1, other.y1)
            if x0 < x1 and y0 < y1:
                both = 0.0
                for top in tops[:low]:
                    both += shared_area(top, x0, y0, x1, y1)
                counted = max(counted, both * min(use, scratch.uses[earlier]))
        usable += firm * use - counted
    return usable


@compiled
def _level_edges(setup: Setup, tops: Array) -> float:
    """The length of edge along which neighbouring tops are level, so that a case can span them."""
    near = setup.taste.near * setup.usual_side
    length = 0.0
    for index in range(len(tops)):
        a = tops[index]
        for b in tops[index + 1 :]:
            if b.z - a.z > setup.reach:
                break
            along_x = min(a.x1, b.x1) - max(a.x0, b.x0)
            along_y = min(a.y1, b.y1) - max(a.y0, b.y0)
            gap = -min(along_x, along_y)
            length += max(along_x, along_y, 0.0) * max(1 - gap / near, 0.0)
    return length
