"""Plans every order in a folder, checks each plan, and prints a Markdown table.

A set NAME is two files. NAME_pallets.csv has `order_id` and settings such as `length_mm`, and
NAME_lines.csv has `order_id` and the columns of an order.
"""

import argparse
import csv
import time
from collections.abc import Iterator
from pathlib import Path

from core.apps.types.pallet_planner.order import Line, parse_order
from core.apps.types.pallet_planner.planner import plan, warm_up
from core.apps.types.pallet_planner.settings import Settings
from tests.pallets.checker import check

# Bischoff and Ratcliff's orders ask for one container, as full as can be, with full support.
RULES_OF_SET = {"br": {"min_support": 1, "max_pallets": 1}}


def read_set(
    folder: Path, name: str, **given: object
) -> Iterator[tuple[str, list[Line], Settings]]:
    with (folder / f"{name}_lines.csv").open(encoding="utf-8") as file:
        columns, *rows = csv.reader(file)
    with (folder / f"{name}_pallets.csv").open(encoding="utf-8") as file:
        pallets = list(csv.DictReader(file))
    for pallet in pallets:
        order = pallet.pop("order_id")
        own = [row for row in rows if row[columns.index("order_id")] == order]
        sizes = {setting: value for setting, value in pallet.items() if value}
        yield (
            order,
            parse_order(columns, own),
            Settings(**sizes | RULES_OF_SET.get(name, {}) | given),
        )


def measure(name: str, arguments: argparse.Namespace) -> str:
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    orders = list(read_set(arguments.folder, name, time_limit_seconds=arguments.seconds))
    pallets, unplaced, times = [], 0, []
    for order, lines, settings in orders[:: arguments.every]:
        start = clock()
        result = plan(lines, settings, clock)
        times.append(clock() - start)
        check(lines, settings, result)
        pallets += result.pallets
        unplaced += sum(row.quantity for row in result.unplaced)
        if arguments.verbose:
            heights = " ".join(f"{pallet.height_mm:g}" for pallet in result.pallets[:8])
            print(f"{order}: {len(result.pallets)} in {times[-1]:.2f} s, heights {heights}")
    fill = sum(pallet.fill for pallet in pallets) / len(pallets)
    rooms = [pallet.length_mm * pallet.width_mm * pallet.height_mm for pallet in pallets]
    density = sum(p.density * room for p, room in zip(pallets, rooms, strict=True)) / sum(rooms)
    return (
        f"| {name} | {len(times)} | {len(pallets)} | {unplaced} | {fill:.2%} | {density:.1%} "
        f"| {sum(times) / len(times):.2f} | {max(times):.2f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pallets", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", help="by default, all in the folder")
    parser.add_argument("--seconds", type=float, default=2, help="the time limit for each order")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="plan every Nth order")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    parser.add_argument("--verbose", action="store_true", help="print a line for each order")
    arguments = parser.parse_args()
    files = sorted(arguments.folder.glob("*_lines.csv"))
    names = arguments.sets or [file.name.removesuffix("_lines.csv") for file in files]
    if not names:
        parser.error(f"{arguments.folder} has no file named like NAME_lines.csv")
    warm_up()
    print("| Set | Orders | Pallets | Unplaced | Fill | Density | Mean s | Longest s |")
    print("|---|---|---|---|---|---|---|---|")
    for name in names:
        print(measure(name, arguments), flush=True)


if __name__ == "__main__":
    main()
