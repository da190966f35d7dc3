"""Times Sluicegate, alone and beside its peers, checks every result, and prints one table."""

import argparse
import json
import sys
import time
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.contestant import TOOLS
from benchmarks.environments import PEERS_FOLDER
from benchmarks.report import Outcome, as_json, as_markdown, lines_of
from benchmarks.scenario import Bench, LeftOut
from benchmarks.scenarios import SCENARIOS


def main() -> None:
    arguments = _parse_arguments()
    outcomes: list[Outcome] = []
    try:
        for name in arguments.scenarios or SCENARIOS:
            outcomes.append(outcome := _run(name, arguments))
            print(*lines_of(outcome), sep="\n", file=sys.stderr)
            print(f"{name} took {outcome.seconds:.0f} s\n", file=sys.stderr)
            if arguments.json:
                arguments.json.write_text(json.dumps(as_json(outcomes), indent=2) + "\n")
    finally:  # an interrupted run keeps what it has
        print(as_markdown(outcomes))
    sys.exit(any(outcome.failure for outcome in outcomes))


def _run(name: str, arguments: argparse.Namespace) -> Outcome:
    outcome, started = Outcome(name), time.perf_counter()
    PEERS_FOLDER.mkdir(exist_ok=True)
    # The system's temporary folder may be in memory, where durable writes cost nothing.
    with TemporaryDirectory(prefix="run-", dir=PEERS_FOLDER) as folder:
        bench = Bench(name, Path(folder), arguments.only, arguments.repeats, arguments.pallets)
        try:
            for row in SCENARIOS[name](bench):
                outcome.rows.append(row)
        except LeftOut as reason:
            outcome.left_out = str(reason)
        except Exception as failure:
            traceback.print_exc()
            outcome.failure = traceback.format_exception_only(failure)[0].strip()
    outcome.versions, outcome.seconds = bench.versions, time.perf_counter() - started
    return outcome


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "scenarios", nargs="*", metavar="SCENARIO", help=f"{', '.join(SCENARIOS)}; by default, all"
    )
    parser.add_argument(
        "--only",
        type=lambda text: text.split(","),
        default=TOOLS,
        metavar="TOOL,...",
        help=f"{', '.join(TOOLS)}; by default, all. Sluicegate always takes part",
    )
    parser.add_argument("--repeats", type=int, metavar="N", help="by default, each scenario's own")
    parser.add_argument(
        "--pallets",
        type=Path,
        metavar="FOLDER",
        help="the orders for `pallets`. A set NAME is two files: NAME_pallets.csv has `order_id` "
        "and settings such as `length_mm`, and NAME_lines.csv has `order_id` and an order's lines",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every sample here too")
    arguments = parser.parse_args()
    for given, known in ((arguments.scenarios, SCENARIOS), (arguments.only, TOOLS)):
        if unknown := [name for name in given if name not in known]:
            parser.error(f"`{unknown[0]}` is not one of {', '.join(known)}")
    if arguments.repeats is not None and arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if arguments.pallets and not any(arguments.pallets.glob("*_lines.csv")):
        parser.error(f"{arguments.pallets} has no file named like NAME_lines.csv")
    return arguments


if __name__ == "__main__":
    main()
