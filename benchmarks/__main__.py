"""Times Sluicegate beside its peers, checks their data, and prints a Markdown table."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from benchmarks.contestant import TOOLS
from benchmarks.measure import Result, measure
from benchmarks.report import as_json, as_markdown
from benchmarks.scenarios import SCENARIOS, Scenario
from benchmarks.trial import BenchmarkFailed

_PROGRAMS = (
    "cycle",
    "start_up",
)  # these have peers and reports of their own
_NAMES = (*SCENARIOS, *_PROGRAMS)


def main() -> None:
    arguments = _parse_arguments()
    names = arguments.scenarios or (_NAMES if arguments.only == TOOLS else SCENARIOS)
    if scenarios := [SCENARIOS[name] for name in names if name in SCENARIOS]:
        _compare(scenarios, arguments)
    repeats = [f"--repeats={arguments.repeats}"] if arguments.repeats else []
    for name in (name for name in names if name in _PROGRAMS):
        print(flush=True)
        if status := subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *repeats]):
            sys.exit(status)


def _compare(scenarios: list[Scenario], arguments: argparse.Namespace) -> None:
    results: list[Result] = []
    try:
        for scenario in scenarios:
            if tools := [tool for tool in scenario.tools if tool in arguments.only]:
                results.append(measure(scenario, tools, arguments.repeats or scenario.repeats))
    except BenchmarkFailed as failure:
        sys.exit(str(failure))
    finally:
        # Scenarios take minutes, so a failure in one keeps the results of those before it.
        if results:
            print(as_markdown(results))
            if arguments.json:
                arguments.json.write_text(json.dumps(as_json(results), indent=2) + "\n")
    if not results:
        sys.exit("None of those tools takes part in those scenarios.")


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "scenarios", nargs="*", metavar="SCENARIO", help=f"{', '.join(_NAMES)}; by default, all"
    )
    parser.add_argument(
        "--only",
        type=lambda text: text.split(","),
        default=TOOLS,
        metavar="TOOL,...",
        help=f"{', '.join(TOOLS)}; by default, all",
    )
    parser.add_argument("--repeats", type=int, metavar="N", help="by default, each scenario's own")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every sample here too")
    arguments = parser.parse_args()
    for given, known in ((arguments.scenarios, _NAMES), (arguments.only, TOOLS)):
        if unknown := [name for name in given if name not in known]:
            parser.error(f"`{unknown[0]}` is not one of {', '.join(known)}")
    if arguments.repeats is not None and arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    return arguments


if __name__ == "__main__":
    main()
