"""Turns the search's loads into a plan's rows."""

import numpy as np

from core.apps.types.pallet_planner.order import Line
from core.apps.types.pallet_planner.problem import PER_MM, Load, Problem, Rules
from core.apps.types.pallet_planner.result import Pallet, Placement, Plan, Unplaced

NO_ROOM = "No room within max_pallets"


def report(lines: list[Line], problem: Problem, loads: list[Load]) -> Plan:
    waiting = [
        iter([index for index in own for _ in range(lines[index].quantity)])
        for own in problem.lines_of_kind
    ]
    left = [line.quantity for line in lines]
    plan = Plan([], [], [])
    for pallet, load in enumerate(loads, 1):
        # Whatever is beneath a case starts lower, so bottom-up is always a valid sequence.
        cases = load.cases[np.lexsort([load.cases[axis] for axis in "yxz"])]
        rows = []
        for sequence, (*box, kind) in enumerate(cases.tolist(), 1):
            index = next(waiting[kind])
            left[index] -= 1
            x, y, z, dx, dy, dz = (length / PER_MM for length in box)
            sku, weight = lines[index].sku, lines[index].weight_kg
            rows.append(Placement(pallet, sequence, sku, x, y, z, dx, dy, dz, weight, index + 1))
        plan.placements.extend(rows)
        plan.pallets.append(_summary(pallet, rows, problem.rules))
    plan.unplaced.extend(
        Unplaced(lines[index].sku, quantity, problem.misfits.get(index, NO_ROOM), index + 1)
        for index, quantity in enumerate(left)
        if quantity
    )
    return plan


def _summary(pallet: int, rows: list[Placement], rules: Rules) -> Pallet:
    length, width = rules.length / PER_MM, rules.width / PER_MM
    height = max(row.z_mm + row.dz_mm for row in rows)
    volumes = [row.dx_mm * row.dy_mm * row.dz_mm for row in rows]
    weights = [row.weight_kg for row in rows]
    centres = [(r.x_mm + r.dx_mm / 2, r.y_mm + r.dy_mm / 2, r.z_mm + r.dz_mm / 2) for r in rows]
    # An order without weights is taken to be evenly dense.
    masses = weights if any(weights) else volumes
    x, y, z = (np.dot(masses, centres) / sum(masses)).round(1).tolist()
    solid_height = sum(volumes) / (length * width)
    return Pallet(
        pallet,
        cases=len(rows),
        height_mm=round(height, 3),
        weight_kg=round(sum(weights), 6),
        fill=round(solid_height * PER_MM / rules.height, 4),
        density=round(solid_height / height, 4),
        cog_x_mm=x,
        cog_y_mm=y,
        cog_z_mm=z,
        length_mm=length,
        width_mm=width,
    )
