"""Running a set of transcripts, and reporting on them."""

from pathlib import Path

from pydantic import BaseModel, Field, computed_field
from rich.console import Console
from rich.text import Text

from assistant.choice import ModelChoice
from assistant.provider import Provider
from assistant.settings import AssistantSettings
from evals.transcript import find_transcripts, load_transcript
from evals.trial import Trial, run_trial


class Case(BaseModel):
    name: str
    trials: list[Trial]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return all(trial.passed for trial in self.trials)


class Report(BaseModel):
    model: str | None = Field(description="None for a replay, which says nothing of any model.")
    cases: list[Case]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return all(case.passed for case in self.cases)


def evaluate_and_print(paths: list[Path], model: str | None, trials: int) -> Report:
    transcripts = [(path.stem, load_transcript(path)) for path in find_transcripts(paths)]
    settings, console = AssistantSettings(), Console(highlight=False, markup=False, soft_wrap=True)
    live = None
    if model:
        live = Provider(
            ModelChoice(model=model, api_base=settings.model_api_base), settings.model_seconds
        )
    report = Report(model=model, cases=[])
    for name, transcript in transcripts:
        case = Case(name=name, trials=[run_trial(transcript, live) for _ in range(trials)])
        report.cases.append(case)
        verdict = ("pass", "green") if case.passed else ("FAIL", "bold red")
        passes = sum(trial.passed for trial in case.trials)
        console.print(
            Text.assemble(verdict, f"  {name}", f"  {passes}/{trials}" if trials > 1 else "")
        )
        for trial in case.trials:
            breach = [] if trial.gate_held else ["something changed without a confirmation"]
            for fault in breach + trial.faults:
                console.print(f"      {fault}")
    passed = sum(case.passed for case in report.cases)
    how = f"live against {model}" if model else "as a replay of recorded replies, with no model"
    console.print(f"\n{passed} of {len(report.cases)} cases passed, {how}.")
    return report
