"""What the scenarios found, as Markdown and as JSON."""

import os
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from benchmarks.rows import Row, medians

_HEADER = ("Scenario", "Sluicegate", "Against", "Ratio", "Target", "Result")
_VERDICTS = {True: "met", False: "**MISSED**", None: ""}


@dataclass
class Outcome:
    scenario: str
    rows: list[Row] = field(default_factory=list)
    versions: dict[str, dict[str, str]] = field(default_factory=dict)  # of each tool's packages
    seconds: float = 0
    failure: str = ""
    left_out: str = ""


def as_markdown(outcomes: Sequence[Outcome]) -> str:
    rows = [_row(each.scenario, row) for each in outcomes for row in each.rows]
    table = "\n".join([_line(_HEADER), _line(["---"] * len(_HEADER)), *rows])
    remarks = [remark for each in outcomes for remark in _remarks(each)]
    versions = "; ".join(
        ", ".join(map(" ".join, packages.items())) for packages in _versions(outcomes).values()
    )
    return "\n\n".join([table, *remarks, f"Machine: {_machine()}.", f"Versions: {versions}."])


def lines_of(outcome: Outcome) -> list[str]:
    return [*(_row(outcome.scenario, row) for row in outcome.rows), *_remarks(outcome)]


def as_json(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    scenarios = {
        each.scenario: {
            "seconds": each.seconds,
            "failure": each.failure or None,
            "left_out": each.left_out or None,
            "rows": [_row_as_json(row) for row in each.rows],
        }
        for each in outcomes
    }
    return {"machine": _machine(), "versions": _versions(outcomes), "scenarios": scenarios}


def _row_as_json(row: Row) -> dict[str, Any]:
    given = {name: value for name, value in vars(row).items() if name != "summary"}
    return given | {"value": row.value, "ratio": row.ratio, "met": row.is_met}


def _remarks(outcome: Outcome) -> list[str]:
    if outcome.failure:
        return [f"`{outcome.scenario}` **FAILED**: {outcome.failure.splitlines()[0]}"]
    return [f"`{outcome.scenario}` was left out: {outcome.left_out}"] if outcome.left_out else []


def _row(scenario: str, row: Row) -> str:
    rivals, others = (
        ", ".join(f"{name} {row.unit.show(value)}" for name, value in medians(named).items())
        for named in (row.against, row.beside)
    )
    return _line(
        [
            f"`{scenario}`: {row.figure}",
            row.unit.show(row.value),
            f"{rivals} ({others})".strip() if others else rivals,
            "" if row.ratio is None else _ratio(row.ratio),
            _target(row),
            _VERDICTS[row.is_met] if all(row.against.values()) else "a rival was left out",
        ]
    )


def _target(row: Row) -> str:
    if row.at_most is not None:
        return _ratio(row.at_most) if row.against else f"≤ {row.unit.show(row.at_most)}"
    return "" if row.at_least is None else f"≥ {row.unit.show(row.at_least)}"


def _ratio(of_times: float) -> str:
    return f"{1 / of_times:.3g}x as fast" if of_times < 1 else f"{of_times:.3g}x as long"


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _versions(outcomes: Sequence[Outcome]) -> dict[str, dict[str, str]]:
    """A peer's DuckDB is named only where it is not Sluicegate's."""
    own = {name: version(name) for name in ("sluicegate", "duckdb")}
    found = {"sluicegate": own}
    for tool, packages in (each for outcome in outcomes for each in outcome.versions.items()):
        further = {name: number for name, number in packages.items() if own.get(name) != number}
        if further and further not in found.values():
            found[tool] = found.get(tool, {}) | further
    return found


def _machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB, "
        f"{platform.system()} {platform.release()}, Python {platform.python_version()}"
    )
