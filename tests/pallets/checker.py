"""Checks a plan against the hard rules. It imports nothing from the planner.

Where a rule can be read in several ways, this takes the strictest.
"""

from collections import Counter, defaultdict

import numpy as np

SLACK = 1e-6


class BrokenPlan(AssertionError):
    pass


def require(holds, rule, subject):
    if not holds:
        raise BrokenPlan(f"{rule}: {subject}")


def check(lines, settings, plan):
    accounted = Counter(row.line for row in plan.placements)
    for row in plan.unplaced:
        require(row.reason and row.quantity > 0, "reason", row)
        accounted[row.line] += row.quantity
    ordered = Counter({number: line.quantity for number, line in enumerate(lines, 1)})
    require(accounted == ordered, "count", (accounted - ordered, ordered - accounted))
    for row in [*plan.placements, *plan.unplaced]:
        require(row.sku == lines[row.line - 1].sku, "sku", row)

    pallets = defaultdict(list)
    for row in plan.placements:
        pallets[row.pallet].append(row)
    numbers = [summary.pallet for summary in plan.pallets]
    require(sorted(pallets) == numbers == list(range(1, len(numbers) + 1)), "numbering", numbers)
    require(len(numbers) <= (settings.max_pallets or len(numbers)), "max_pallets", len(numbers))
    for summary in plan.pallets:
        rows = sorted(pallets[summary.pallet], key=lambda row: row.sequence)
        require(
            [row.sequence for row in rows] == list(range(1, len(rows) + 1)), "sequence", summary
        )
        check_pallet(rows, [lines[row.line - 1] for row in rows], settings, summary)


def check_pallet(rows, lines, settings, summary):
    low = np.array([(row.x_mm, row.y_mm, row.z_mm) for row in rows], float)
    size = np.array([(row.dx_mm, row.dy_mm, row.dz_mm) for row in rows], float)
    high = low + size
    room = np.array([*settings.deck_mm, settings.max_height_mm])
    weights = np.array([line.weight_kg for line in lines], float)
    require(weights.sum() <= (settings.max_weight_kg or np.inf) + SLACK, "weight", summary)

    beneath, borne = [], np.zeros(len(rows))
    sole_supports, moments = {}, np.zeros((len(rows), 3))
    for index, (row, line) in enumerate(zip(rows, lines, strict=True)):
        require((low[index] >= 0).all() and (high[index] <= room + SLACK).all(), "bounds", row)
        require(stands_as_allowed(row, line), "orientation", row)
        shared = np.minimum(high[:index], high[index]) - np.maximum(low[:index], low[index])
        in_line = np.flatnonzero((shared[:, :2] > SLACK).all(axis=1))
        require((shared[in_line, 2] <= SLACK).all(), "overlap", row)
        gaps = row.z_mm - high[in_line, 2]
        # Each case can be lowered straight down: nothing placed before it is above it.
        require((gaps >= -SLACK).all(), "sequence", row)
        supports = in_line[gaps <= settings.support_tolerance_mm + SLACK]
        if row.z_mm > 0:
            require((gaps <= SLACK).any(), "hovering", row)
            patches = np.hstack(
                [
                    np.maximum(low[supports], low[index])[:, :2],
                    np.minimum(high[supports], high[index])[:, :2],
                ]
            )
            share = union_area(patches) / (row.dx_mm * row.dy_mm)
            require(share >= settings.min_support - 1e-9, "support", (share, row))
            require(surrounds(patches, (low[index] + size[index] / 2)[:2]), "centre of mass", row)
            if len(supports) == 1:
                sole_supports[index] = supports[0], patches[0]
        # Each column that stands on one case must balance there, at every step of the build.
        lower = index
        while lower in sole_supports and line.weight_kg:
            moments[lower] += line.weight_kg * np.array([*(low[index] + size[index] / 2)[:2], 1])
            centre = moments[lower, :2] / moments[lower, 2]
            lower, patch = sole_supports[lower]
            require((patch[:2] < centre).all() and (centre < patch[2:]).all(), "leaning", row)
        # A case bears the whole of all that rests on it, however many others help.
        beneath.append(set(supports.tolist()).union(*(beneath[lower] for lower in supports)))
        borne[list(beneath[index])] += line.weight_kg
    for row, line, load in zip(rows, lines, borne, strict=True):
        require(line.max_load_kg is None or load <= line.max_load_kg + SLACK, "load", (load, row))

    volumes, height = size.prod(axis=1), high[:, 2].max()
    centre = np.average(low + size / 2, axis=0, weights=weights if weights.any() else volumes)
    figures = [
        (summary.cases, len(rows), 0),
        (summary.height_mm, height, 1e-3),
        (summary.weight_kg, weights.sum(), 1e-3),
        (summary.fill, volumes.sum() / room.prod(), 1e-4),
        (summary.density, volumes.sum() / (room[0] * room[1] * height), 1e-4),
        *zip(
            (summary.cog_x_mm, summary.cog_y_mm, summary.cog_z_mm), centre, [0.1] * 3, strict=True
        ),
    ]
    require(all(abs(told - true) <= error for told, true, error in figures), "summary", summary)


def stands_as_allowed(row, line):
    sides = {"l": line.length_mm, "w": line.width_mm, "h": line.height_mm}
    placed = [*sorted([row.dx_mm, row.dy_mm]), row.dz_mm]
    for up in line.vertical_sides:
        allowed = [*sorted(size for side, size in sides.items() if side != up), sides[up]]
        if all(abs(a - b) <= 0.00051 for a, b in zip(placed, allowed, strict=True)):
            return True
    return False


def union_area(patches):
    xs, ys = np.unique(patches[:, 0::2]), np.unique(patches[:, 1::2])
    covered = np.zeros((len(xs) - 1, len(ys) - 1))
    for x0, y0, x1, y1 in patches:
        covered[np.ix_((xs[:-1] >= x0) & (xs[:-1] < x1), (ys[:-1] >= y0) & (ys[:-1] < y1))] = 1
    return np.diff(xs) @ covered @ np.diff(ys)


def surrounds(patches, centre):
    """Whether the centre is right over a patch, and strictly inside the outline of them all."""
    over = ((patches[:, :2] <= centre + SLACK) & (centre - SLACK <= patches[:, 2:])).all(axis=1)
    corners = np.vstack([patches[:, pair] for pair in ([0, 1], [0, 3], [2, 1], [2, 3])]) - centre
    corners = corners[np.abs(corners).max(axis=1) > SLACK]
    angles = np.sort(np.arctan2(corners[:, 1], corners[:, 0]))
    return over.any() and np.diff([*angles, angles[0] + 2 * np.pi]).max() < np.pi - 1e-9
