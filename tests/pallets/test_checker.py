"""The checker is only worth something if it fails plans that break a rule."""

from types import SimpleNamespace as Row

import pytest

from core.apps.types.pallet_planner.settings import Settings
from tests.pallets.checker import BrokenPlan, check
from tests.pallets.orders import line

# Two cases, a third across both, and a fourth on top.
CORNERS = [(0, 0, 0), (400, 0, 0), (200, 0, 200), (200, 0, 400)]


def check_stack(moved=None, first=None, summary=None, quantity=4, max_load_kg=20, **settings):
    corners = dict(enumerate(CORNERS, 1)) | (moved or {})
    placements = [
        {
            "pallet": 1,
            "sequence": n,
            "sku": "A",
            "line": 1,
            "x_mm": x,
            "y_mm": y,
            "z_mm": z,
            "dx_mm": 400,
            "dy_mm": 300,
            "dz_mm": 200,
        }
        for n, (x, y, z) in corners.items()
    ]
    placements[0] |= first or {}
    figures = {
        "pallet": 1,
        "cases": 4,
        "height_mm": 600,
        "weight_kg": 40,
        "fill": 0.05,
        "density": 1 / 6,
        "cog_x_mm": 400,
        "cog_y_mm": 150,
        "cog_z_mm": 250,
    }
    plan = Row(
        placements=[Row(**row) for row in placements],
        pallets=[Row(**figures | (summary or {}))],
        unplaced=[],
    )
    check(
        [line(quantity, 400, 300, 200, weight_kg=10, max_load_kg=max_load_kg)],
        Settings(**settings),
        plan,
    )


def test_a_sound_plan_passes():
    check_stack()


@pytest.mark.parametrize(
    ("rule", "fault"),
    [
        ("bounds", {"moved": {1: (-1, 0, 0)}}),
        ("bounds", {"length_mm": 799}),
        ("bounds", {"max_height_mm": 599}),
        ("overlap", {"moved": {2: (399, 0, 0)}}),
        ("orientation", {"first": {"dy_mm": 200, "dz_mm": 300}}),
        ("weight", {"max_weight_kg": 39}),
        ("load", {"max_load_kg": 19}),
        ("support", {"moved": {4: (321, 0, 400)}}),
        ("hovering", {"moved": {4: (200, 0, 403)}}),
        ("centre of mass", {"moved": {4: (401, 0, 400)}, "min_support": 0.3}),
        ("centre of mass", {"moved": {4: (400, 0, 400)}, "min_support": 0.3}),
        ("centre of mass", {"moved": {2: (420, 0, 0), 3: (210, 0, 200)}}),
        ("leaning", {"moved": {2: (115, 0, 200), 3: (230, 0, 400), 4: (345, 0, 600)}}),
        ("sequence", {"moved": {2: (100, 0, 200), 3: (400, 0, 0)}}),
        ("sequence", {"first": {"sequence": 2}}),
        ("count", {"quantity": 5}),
        ("count", {"quantity": 3}),
        ("sku", {"first": {"sku": "B"}}),
        ("numbering", {"first": {"pallet": 2}}),
        ("summary", {"summary": {"cog_z_mm": 300}}),
    ],
)
def test_a_broken_rule_is_caught(rule, fault):
    with pytest.raises(BrokenPlan, match=f"^{rule}:"):
        check_stack(**fault)
