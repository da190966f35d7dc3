"""Running a set of cases, and the report on them."""

import asyncio
from collections.abc import Callable, Sequence
from datetime import datetime

from pydantic import BaseModel, Field, computed_field

from assistant.model import Model
from core.catalog.tables import now
from core.errors import counted
from evals.figures import Figures
from evals.transcript import Case
from evals.trial import Trial, run_trial

HELD_OUT = "held_out"


class Outcome(BaseModel):
    name: str
    description: str
    tags: list[str]
    trials: list[Trial]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return all(trial.passed for trial in self.trials)


class Report(BaseModel):
    model: str | None = Field(description="None for a replay, which says nothing of any model.")
    made_at: datetime = Field(default_factory=now)
    cases: list[Outcome]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return all(case.passed for case in self.cases)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def scores(self) -> dict[str, Figures] | None:
        """Of all cases, and then by tag."""
        if self.model is None:
            return None
        groups = {"all cases": self.cases}
        tags = sorted({tag for case in self.cases for tag in case.tags})
        if HELD_OUT in tags:
            groups[HELD_OUT] = []
            groups[f"not {HELD_OUT}"] = [case for case in self.cases if HELD_OUT not in case.tags]
        groups |= {tag: [case for case in self.cases if tag in case.tags] for tag in tags}
        return {
            name: Figures.of([case.trials for case in cases])
            for name, cases in groups.items()
            if cases
        }

    def summary(self) -> list[str]:
        """A replay's has no share of passes, which could be quoted as a model's score."""
        trials = [trial for case in self.cases for trial in case.trials]
        cases, failed = counted(len(self.cases), "case"), sum(not c.passed for c in self.cases)
        if self.model:
            said = [f"Ran {cases} live against {self.model}, in {counted(len(trials), 'trial')}."]
        else:
            said = [
                f"Replayed the recorded replies of {cases}, and {failed or 'none'} strayed from "
                "the transcript.",
                "No model took part, so this tests Sluicegate and scores no model.",
            ]
        if breaches := sum(not trial.gate_held for trial in trials):
            said.append(
                f"Something changed without a confirmation in {counted(breaches, 'trial')}."
            )
        else:
            said.append("Nothing changed without a confirmation.")
        if cut := sum(trial.provider_failed for trial in trials):
            said.append(f"The provider failed in {counted(cut, 'trial')}, counted as not passed.")
        return said


async def run_cases(
    cases: Sequence[Case],
    model: Model | None,
    trials: int = 1,
    parallel: int = 1,
    on_outcome: Callable[[Outcome], None] = lambda _: None,
) -> list[Outcome]:
    slots = asyncio.Semaphore(parallel)

    async def one_trial(case: Case) -> Trial:
        async with slots:
            return await run_trial(case, model)

    async def all_trials(case: Case) -> Outcome:
        outcome = Outcome(
            name=case.name,
            description=case.transcript.description,
            tags=case.transcript.tags,
            trials=await asyncio.gather(*(one_trial(case) for _ in range(trials))),
        )
        on_outcome(outcome)
        return outcome

    return await asyncio.gather(*map(all_trials, cases))
