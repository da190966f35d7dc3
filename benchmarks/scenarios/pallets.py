"""The Pallet Planner on large orders, and on sets of published ones."""

import csv
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import fmean

from benchmarks.rows import Row, Unit, slowest
from benchmarks.scenario import Bench, LeftOut
from benchmarks.server import Api, serving
from benchmarks.trial import BenchmarkFailed, timed
from core.apps.types.pallet_planner.order import Line, parse_order
from core.apps.types.pallet_planner.planner import plan, warm_up
from core.apps.types.pallet_planner.settings import Settings
from tests.pallets.checker import check
from tests.pallets.orders import mixed_order

# Bischoff and Ratcliff's orders ask for one container, as full as can be, with full support.
_RULES = {"br": {"min_support": 1, "max_pallets": 1}}
_LEAST_FILL = {"br": 0.94}
_MOST_PALLETS = {"thpack9": 695, "grocery": 26, "warehouse": 11}
_LEAST_DENSITY = {"warehouse": 0.66}
_SECONDS_AN_ORDER = 2
_LARGE_ORDER = 5000


def large_order(bench: Bench) -> Iterator[Row]:
    """From `run_app` until the outputs are published, with the usual time limit."""
    cases = {}
    with serving(bench.folder / "data") as api:
        for lines in (40, _LARGE_ORDER):
            name, file = f"order_{lines}", bench.folder / "order.json"
            order = mixed_order(1, lines, [_LARGE_ORDER // lines])
            file.write_text(json.dumps([each.model_dump(exclude_none=True) for each in order]))
            api.upload(file, dataset=name)
            api.call(
                "create_app",
                name=name,
                type="pallet_planner",
                inputs=[{"alias": "lines", "dataset": name}],
                input_queries=[{"name": "order_lines", "sql": "FROM inputs.lines"}],
                settings={"time_limit_seconds": _SECONDS_AN_ORDER},
            )
            cases[f"{lines:,} lines"] = bench.sample(partial(_app_seconds, api, name), repeats=3)
    yield slowest(f"plan {_LARGE_ORDER:,} cases", cases, at_most=_SECONDS_AN_ORDER + 1)


def _app_seconds(api: Api, app: str) -> float:
    seconds = timed(lambda: api.wait(api.call("run_app", name=app)["run_id"]))
    if (placed := api.rows(f"SELECT count(*) FROM app_{app}_placements")) != [[_LARGE_ORDER]]:
        raise BenchmarkFailed(f"`{app}` placed {placed} cases.")
    return seconds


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
