"""Results as Markdown and as JSON."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.contestant import SLUICEGATE, TOOLS
from benchmarks.figures import Figure, Unit
from benchmarks.measure import Result
from benchmarks.trial import COMPARED


def as_markdown(results: Sequence[Result]) -> str:
    versions = {tool: found for result in results for tool, found in result.versions.items()}
    tools = [tool for tool in TOOLS if tool in versions]
    return "\n".join(
        [
            *_table(
                ["Scenario", "Repeats", *tools, "Against the best rival", "Target", "Met"],
                [_row(result, tools) for result in results if result.scenario.rivals],
            ),
            *_table(
                ["Scenario", "Repeats", "Figure", SLUICEGATE, "Against", "Target", "Met"],
                [_figure_row(each, figure) for each in results for figure in each.scenario.figures],
            ),
            "Times are medians after one warm-up. Every repeat's data was checked.",
            "",
            *(_note(result) for result in results),
            "",
            f"Machine: {_machine()}.",
            "",
            *(f"- {tool}: {', '.join(map(' '.join, versions[tool].items()))}" for tool in tools),
        ]
    )


def as_json(results: Sequence[Result]) -> dict[str, Any]:
    scenarios = {
        result.scenario.name: {
            **_summary(result),
            "samples": result.samples,
            "versions": result.versions,
        }
        for result in results
    }
    return {"machine": _machine(), "scenarios": scenarios}


def _summary(result: Result) -> dict[str, Any]:
    if figures := result.scenario.figures:
        return {"figures": {figure.name: result.value(figure) for figure in figures}}
    return {
        "median_seconds": {tool: result.median(tool) for tool in result.samples},
        "best_rival": result.best_rival,
        "speedup": result.speedup,
        "target_speedup": result.scenario.speedup,
    }


def _table(header: list[str], rows: list[list[str]]) -> list[str]:
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    return [*lines, ""] if rows else []


def _figure_row(result: Result, figure: Figure) -> list[str]:
    judged, against, target, met = result.judged(figure), "", "", ""
    unit = Unit.RATIO if figure.against else figure.unit
    if figure.against:
        other = figure.unit.show(result.median(SLUICEGATE, figure.against))
        against = f"{unit.show(judged)} {figure.against} ({other})"
    if figure.at_most:
        target, met = f"at most {unit.show(figure.at_most)}", _met(judged <= figure.at_most)
    if figure.at_least:
        target, met = f"at least {unit.show(figure.at_least)}", _met(judged >= figure.at_least)
    repeats, value = str(len(result.samples[SLUICEGATE])), figure.unit.show(result.value(figure))
    return [result.scenario.name, repeats, figure.name, value, against, target, met]


def _met(is_met: bool) -> str:
    return "yes" if is_met else "no"


def _row(result: Result, tools: Sequence[str]) -> list[str]:
    scenario, speedup = result.scenario, result.speedup
    repeats = len(next(iter(result.samples.values())))
    times = [
        Unit.SECONDS.show(result.median(tool)) if tool in result.samples else "" for tool in tools
    ]
    ratio = met = ""
    if speedup is not None:
        ratio = f"{_ratio(speedup)} ({result.best_rival})"
        if all(rival in result.samples for rival in scenario.rivals):
            met = _met(speedup >= scenario.speedup)
    return [scenario.name, str(repeats), *times, ratio, _ratio(scenario.speedup), met]


def _note(result: Result) -> str:
    others = [
        f"The {figure} took {tool} {Unit.SECONDS.show(result.median(tool, figure))}."
        for tool, samples in result.samples.items()
        for figure in samples[0]
        if figure != COMPARED and result.scenario.rivals
    ]
    return " ".join([f"- `{result.scenario.name}`:", result.scenario.note, *others])


def _ratio(speedup: float) -> str:
    return f"{speedup:.2f}x as fast" if speedup >= 1 else f"{1 / speedup:.2f}x as long"


def _machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB, "
        f"{platform.system()} {platform.release()}, Python {platform.python_version()}"
    )
