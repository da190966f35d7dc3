"""The Pallet Planner on sets of published orders. Each plan is checked."""

import csv
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from benchmarks.rows import Row, Unit
from benchmarks.scenario import Bench, LeftOut
from benchmarks.trial import BenchmarkFailed
from core.apps.types.pallet_planner.order import Line, parse_order
from core.apps.types.pallet_planner.planner import plan, warm_up
from core.apps.types.pallet_planner.settings import Settings
from tests.pallets.checker import check

# Bischoff and Ratcliff's orders ask for one container, as full as can be, with full support.
_RULES = {"br": {"min_support": 1, "max_pallets": 1}}
_LEAST_FILL = {"br": 0.94}
_MOST_PALLETS = {"thpack9": 695, "grocery": 26, "warehouse": 11}
_LEAST_DENSITY = {"warehouse": 0.66}
_SECONDS_AN_ORDER = 2


def pallets(bench: Bench) -> Iterator[Row]:
    if bench.pallet_orders is None:
        raise LeftOut("its orders do not ship with Sluicegate. Name their folder with `--pallets`.")
    warm_up()
    for file in sorted(bench.pallet_orders.glob("*_lines.csv")):
        yield from _rows_of(bench.pallet_orders, file.name.removesuffix("_lines.csv"))


def _rows_of(folder: Path, name: str) -> Iterator[Row]:
    plans = []
    for order, lines, settings in _read_set(folder, name):
        plans.append(planned := plan(lines, settings))
        check(lines, settings, planned)
        if planned.unplaced and settings.max_pallets is None:
            raise BenchmarkFailed(f"Order {order} of {name} left cases unplaced.")
    loads = [pallet for planned in plans for pallet in planned.pallets]
    label = f"{name}, {len(plans)} orders"
    if name in _LEAST_FILL:
        fills = [pallet.fill for pallet in loads]
        yield Row(f"{label}: fill", fills, Unit.SHARE, at_least=_LEAST_FILL[name], summary=fmean)
        return
    counts = [len(planned.pallets) for planned in plans]
    yield Row(f"{label}: pallets", counts, Unit.COUNT, at_most=_MOST_PALLETS.get(name), summary=sum)
    if name in _LEAST_DENSITY:
        rooms = [pallet.length_mm * pallet.width_mm * pallet.height_mm for pallet in loads]
        density = fmean([pallet.density for pallet in loads], weights=rooms)
        yield Row(f"{label}: density", [density], Unit.SHARE, at_least=_LEAST_DENSITY[name])


def _read_set(folder: Path, name: str) -> Iterator[tuple[str, list[Line], Settings]]:
    with (folder / f"{name}_lines.csv").open(encoding="utf-8") as file:
        columns, *rows = csv.reader(file)
    with (folder / f"{name}_pallets.csv").open(encoding="utf-8") as file:
        orders = list(csv.DictReader(file))
    for pallet in orders:
        order = pallet.pop("order_id")
        own = [row for row in rows if row[columns.index("order_id")] == order]
        sizes = {setting: value for setting, value in pallet.items() if value}
        settings = Settings(**sizes | _RULES.get(name, {}), time_limit_seconds=_SECONDS_AN_ORDER)
        yield order, parse_order(columns, own), settings
