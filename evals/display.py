"""A report on the terminal, and as a page that needs no other file."""

import asyncio
from collections.abc import Sequence
from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from assistant.choice import ModelChoice
from assistant.provider import Provider
from assistant.settings import AssistantSettings
from evals.report import Outcome, Report, run_cases
from evals.transcript import Case

_pages = Environment(
    loader=PackageLoader("evals", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def as_page(report: Report) -> str:
    return _pages.get_template("report.html").render(report=report, scores=report.scores)


def evaluate_and_print(
    cases: Sequence[Case], model: str | None, trials: int, parallel: int
) -> Report:
    console, live = Console(highlight=False, markup=False, emoji=False), None
    if model:
        settings = AssistantSettings()
        choice = ModelChoice(model=model, api_base=settings.model_api_base)
        live = Provider(choice, settings.model_seconds)
    show = partial(_print_outcome, console, bool(live))
    outcomes = asyncio.run(run_cases(cases, live, trials, parallel, show))
    report = Report(model=model or None, cases=outcomes)
    if scores := report.scores:
        headings = (Column(name, justify="right") for name in scores["all cases"].cells())
        table = Table(Column("", no_wrap=True), *headings, box=None, pad_edge=False)
        for name, figures in scores.items():
            table.add_row(name, *figures.cells().values())
        console.print("", table)
    console.print("", *report.summary(), sep="\n", soft_wrap=True)
    return report


def _print_outcome(console: Console, is_live: bool, outcome: Outcome) -> None:
    verdict = ("pass", "green") if outcome.passed else ("FAIL", "bold red")
    passes, trials = sum(trial.passed for trial in outcome.trials), len(outcome.trials)
    tally = f"  {passes}/{trials}" if is_live and trials > 1 else ""
    console.print(Text.assemble(verdict, f"  {outcome.name}{tally}"), soft_wrap=True)
    for fault in dict.fromkeys(fault for trial in outcome.trials for fault in trial.faults):
        # A fault can quote a cell, whose control characters must not reach the terminal.
        shown = "".join(each if each.isprintable() else " " for each in fault)
        console.print(f"      {shown}", soft_wrap=True)
