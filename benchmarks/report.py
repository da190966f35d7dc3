"""Results as Markdown and as JSON."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.contestant import TOOLS
from benchmarks.measure import Result
from benchmarks.trial import COMPARED


def as_markdown(results: Sequence[Result]) -> str:
    versions = {tool: found for result in results for tool, found in result.versions.items()}
    tools = [tool for tool in TOOLS if tool in versions]
    header = ["Scenario", "Repeats", *tools, "Against the best rival", "Target", "Met"]
    rows = [header, ["---"] * len(header), *(_row(result, tools) for result in results)]
    return "\n".join(
        [
            *(f"| {' | '.join(row)} |" for row in rows),
            "",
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
            "median_seconds": {tool: result.median(tool) for tool in result.samples},
            "best_rival": result.best_rival,
            "speedup": result.speedup,
            "target_speedup": result.scenario.speedup,
            "samples": result.samples,
            "versions": result.versions,
        }
        for result in results
    }
    return {"machine": _machine(), "scenarios": scenarios}


def _row(result: Result, tools: Sequence[str]) -> list[str]:
    scenario, speedup = result.scenario, result.speedup
    repeats = len(next(iter(result.samples.values())))
    times = [_time(result.median(tool)) if tool in result.samples else "" for tool in tools]
    ratio = met = ""
    if speedup is not None:
        ratio = f"{_ratio(speedup)} ({result.best_rival})"
        if all(rival in result.samples for rival in scenario.rivals):
            met = "yes" if speedup >= scenario.speedup else "no"
    return [scenario.name, str(repeats), *times, ratio, _ratio(scenario.speedup), met]


def _note(result: Result) -> str:
    others = [
        f"The {figure} took {tool} {_time(result.median(tool, figure))}."
        for tool, samples in result.samples.items()
        for figure in samples[0]
        if figure != COMPARED
    ]
    return " ".join([f"- `{result.scenario.name}`:", result.scenario.note, *others])


def _time(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 1 else f"{seconds:.2f} s"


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
