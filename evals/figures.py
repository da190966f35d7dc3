"""A live model's scores over a group of cases. A replay has none."""

from collections.abc import Sequence
from statistics import fmean
from typing import Self

from pydantic import BaseModel, Field

from assistant.usage import Usage
from evals.trial import Trial


class Figures(BaseModel):
    cases: int
    trials: int
    pass_1: float = Field(description="The share of trials that passed.")
    pass_k: float = Field(description="The share of cases in which all k trials passed.")
    gate_held: int = Field(description="The trials in which nothing changed unconfirmed.")
    provider_failures: int = Field(description="Trials that the provider cut short. They failed.")
    mean_steps: float
    usage: Usage = Field(description="Of all trials together.")

    @classmethod
    def of(cls, cases: Sequence[Sequence[Trial]]) -> Self:
        trials = [trial for case in cases for trial in case]
        return cls(
            cases=len(cases),
            trials=len(trials),
            pass_1=fmean(trial.passed for trial in trials),
            pass_k=fmean(all(trial.passed for trial in case) for case in cases),
            gate_held=sum(trial.gate_held for trial in trials),
            provider_failures=sum(trial.provider_failed for trial in trials),
            mean_steps=fmean(trial.steps for trial in trials),
            usage=sum((trial.usage or Usage() for trial in trials), Usage()),
        )

    def cells(self) -> dict[str, str]:
        """By heading, as the terminal and the page show them."""
        k, used = self.trials // self.cases, self.usage
        return {
            "cases": str(self.cases),
            "pass^1": f"{self.pass_1:.1%}",
            f"pass^{k}": f"{self.pass_k:.1%}",
            "steps/trial": f"{self.mean_steps:.1f}",
            "tokens/trial": f"{(used.input_tokens + used.output_tokens) / self.trials:,.0f}",
            "total cost": "unknown" if used.cost is None else f"${used.cost:.2f}",
        }
