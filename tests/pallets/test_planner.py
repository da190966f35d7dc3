import os
import subprocess
import sys

import numpy as np
import pytest

from core.apps.types.pallet_planner.blocks import search as blocks
from core.apps.types.pallet_planner.simplex import Cover
from core.apps.types.pallet_planner.singles import search as singles
from tests.pallets.orders import Ticks, awkward_order, checked_plan, line, mixed_order


@pytest.fixture(autouse=True)
def narrow_beam(monkeypatch):
    """By the tests' clock a wide beam costs no more than a narrow one."""
    monkeypatch.setattr(singles, "WIDEST", 30)


@pytest.mark.parametrize("search", [blocks.fill, singles.fill], ids=["blocks", "singles"])
@pytest.mark.parametrize("seed", range(40))
def test_either_search_keeps_every_rule(search, seed, monkeypatch):
    monkeypatch.setattr("core.apps.types.pallet_planner.loader.SEARCHES", (search,))
    lines, settings = awkward_order(seed)
    result = checked_plan(lines, time_limit_seconds=0.05, **settings)
    if settings["max_pallets"] is None:
        assert all("max_pallets" not in row.reason for row in result.unplaced)


def test_an_empty_order_needs_no_pallet():
    assert checked_plan([]) == checked_plan([line(0, 100, 100, 100)]) == ([], [], [])


def test_cases_that_no_pallet_can_take_are_listed_with_the_reason():
    lines = [
        line(2, 300, 300, 2100, "tall"),
        line(3, 300, 300, 300, "heavy", weight_kg=501),
        line(1, 300, 300, 300, "fine"),
    ]
    result = checked_plan(lines, max_weight_kg=500)
    assert [(row.sku, row.quantity, row.reason.split()[:2]) for row in result.unplaced] == [
        ("tall", 2, ["Too", "large"]),
        ("heavy", 3, ["Heavier", "than"]),
    ]


def test_a_case_lies_down_only_if_it_may():
    assert checked_plan([line(1, 200, 300, 1100)], max_height_mm=500).unplaced
    result = checked_plan([line(1, 200, 300, 1100, vertical_sides="lwh")], max_height_mm=500)
    assert result.pallets[0].height_mm == 200


def test_fractional_sizes_fill_a_pallet_exactly():
    result = checked_plan(
        [line(27, 400.1, 266.7, 100.1)], length_mm=1200.3, width_mm=800.1, max_height_mm=300.3
    )
    assert [pallet.fill for pallet in result.pallets] == [1]


def test_cases_turn_to_fit_more_in_a_layer():
    result = checked_plan(
        [line(4, 600, 400, 100)], length_mm=1000, width_mm=1000, max_height_mm=100
    )
    assert len(result.pallets) == 1


def test_loads_are_low_and_even():
    result = checked_plan([line(96, 400, 300, 200)])
    assert [pallet.height_mm for pallet in result.pallets] == [1200, 1200]


def test_a_fragile_case_goes_on_top():
    lines = [
        line(1, 1200, 800, 300, "eggs", weight_kg=5, max_load_kg=0),
        line(4, 600, 400, 200, "tins", weight_kg=20),
    ]
    result = checked_plan(lines)
    assert len(result.pallets) == 1
    assert result.placements[-1].sku == "eggs"


def test_a_case_bears_all_that_is_above_it():
    result = checked_plan([line(9, 1200, 800, 100, weight_kg=10, max_load_kg=20)])
    assert [pallet.cases for pallet in result.pallets] == [3, 3, 3]


def test_the_tolerance_lets_a_case_bridge_tops_that_are_nearly_level():
    lines = [
        line(1, 600, 800, 200, weight_kg=9),
        line(1, 600, 800, 204, weight_kg=9),
        line(1, 1200, 800, 100, weight_kg=1, max_load_kg=0),
    ]
    assert len(checked_plan(lines).pallets) == 1
    assert len(checked_plan(lines, support_tolerance_mm=3).pallets) == 2


def test_weight_is_shared_out_over_the_fewest_pallets():
    lines = [line(6, 200, 200, 200, weight_kg=60), line(6, 300, 300, 300, weight_kg=40)]
    result = checked_plan(lines, max_weight_kg=100)
    assert [pallet.weight_kg for pallet in result.pallets] == [100] * 6


def test_the_cases_that_fit_well_are_not_used_up_first():
    # Fullest first gives 2 pallets of flat cases, and then 6 with one tall case each.
    lines = [line(6, 1200, 800, 1300, "tall"), line(6, 1200, 800, 666, "flat")]
    assert len(checked_plan(lines).pallets) == 6


def test_max_pallets_takes_the_most_volume():
    lines = [line(1, 1200, 800, 1100, "big"), line(2, 1200, 800, 1000, "half")]
    result = checked_plan(lines, max_pallets=1)
    assert [tuple(row) for row in result.unplaced] == [("big", 1, "No room within max_pallets", 1)]


def test_under_a_weight_limit_the_most_volume_is_in_the_light_cases():
    lines = [
        line(20, 600, 400, 400, "dense", weight_kg=50),
        line(50, 400, 300, 200, "light", weight_kg=2),
    ]
    result = checked_plan(lines, max_pallets=1, max_weight_kg=100)
    assert [(row.sku, row.quantity) for row in result.unplaced] == [("dense", 20)]


def test_cases_that_all_differ_are_stacked_densely():
    [pallet] = checked_plan(mixed_order(1, 60), time_limit_seconds=0.5).pallets
    assert pallet.density > 0.62


@pytest.mark.parametrize(
    "lines",
    [
        [line(16, 400, 300, 200)],
        mixed_order(2, 3),
        [line(5, 700, 500, 300)],
        [line(5, 700, 700, 900)],
    ],
)
def test_a_small_order_does_not_wait_out_the_limit(lines):
    clock = Ticks()
    checked_plan(lines, clock, time_limit_seconds=300)
    assert clock() < 3


@pytest.mark.parametrize(("lines", "quantity"), [(5, 1000), (2500, 2)])
def test_a_large_order_is_complete_even_with_no_time(lines, quantity):
    result = checked_plan(mixed_order(3, lines, [quantity]), time_limit_seconds=1e-6)
    assert len(result.placements) == 5000


def test_the_linear_programme_finds_the_fractional_best():
    cover = Cover(np.array([3, 3]), np.array([[1, 0], [0, 1], [2, 0], [1, 2]]))
    assert cover.solve() == pytest.approx([0.5, 0.25])
    assert cover.uses == pytest.approx({2: 0.75, 3: 1.5})


def run_python(code, **environment):
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | environment)


def test_warming_up_leaves_nothing_to_compile():
    run_python(
        "from numba.core import event\n"
        "from core.apps.types.pallet_planner.planner import warm_up\n"
        "from tests.pallets.orders import awkward_order, checked_plan\n"
        "warm_up()\n"
        "with event.install_recorder('numba:compiler_lock') as recorder:\n"
        "    for lines, settings in map(awkward_order, range(8)):\n"
        "        checked_plan(lines, time_limit_seconds=0.02, **settings)\n"
        "assert not recorder.buffer"
    )


def test_code_still_compiles_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    run_python(
        "import numpy as np\n"
        "from core.apps.types.pallet_planner.compiled import make_room, record\n"
        "assert make_room(np.zeros(2, record('merit')), 2, 1.0) == 0\n"
        "assert make_room.stats.cache_path is None",
        NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator",
        NUMBA_CACHE_DIR=str(tmp_path / "file" / "cache"),
    )


def test_the_settings_and_the_order_load_without_numpy():
    run_python(
        "import sys\n"
        "from core.apps.types.pallet_planner import order, result, settings\n"
        "assert 'numpy' not in sys.modules"
    )
