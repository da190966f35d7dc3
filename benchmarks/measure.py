"""Running a scenario: the tools take turns, and every result is checked."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.contestant import SLUICEGATE, started
from benchmarks.environments import PEERS_FOLDER
from benchmarks.figures import Figure
from benchmarks.scenarios import Scenario
from benchmarks.trial import COMPARED, BenchmarkFailed, Seconds

_SET_UP, _WARM_UP = 0, 1


@dataclass(frozen=True)
class Result:
    scenario: Scenario
    samples: dict[str, list[Seconds]]
    versions: dict[str, dict[str, str]]

    def median(self, tool: str, figure: str = COMPARED) -> float:
        return median(sample[figure] for sample in self.samples[tool])

    def value(self, figure: Figure) -> float:
        return figure.summary([sample[figure.name] for sample in self.samples[SLUICEGATE]])

    def judged(self, figure: Figure) -> float:
        """What the figure's target bounds."""
        return self.value(figure) / (
            self.median(SLUICEGATE, figure.against) if figure.against else 1
        )

    @property
    def best_rival(self) -> str | None:
        present = (tool for tool in self.scenario.rivals if tool in self.samples)
        return min(present, key=self.median, default=None)

    @property
    def speedup(self) -> float | None:
        if self.best_rival is None or SLUICEGATE not in self.samples:
            return None
        return self.median(self.best_rival) / self.median(SLUICEGATE)


def measure(scenario: Scenario, tools: Sequence[str], repeats: int) -> Result:
    samples: dict[str, list[Seconds]] = {tool: [] for tool in tools}
    PEERS_FOLDER.mkdir(exist_ok=True)
    with ExitStack() as stack:
        # The system's temporary folder may be in memory, where durable writes cost nothing.
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="run-", dir=PEERS_FOLDER)))
        inputs = folder / "inputs"
        inputs.mkdir()
        stack.enter_context(scenario.beside(inputs))
        print(f"{scenario.name}: setting up", file=sys.stderr)
        scenario.write_inputs(inputs, _SET_UP)
        contestants = [
            stack.enter_context(started(tool, scenario.name, folder / tool, inputs))
            for tool in tools
        ]
        print(f"{scenario.name}: measuring", file=sys.stderr)
        for step in range(_WARM_UP, _WARM_UP + repeats + 1):
            expected = scenario.write_inputs(inputs, step)
            first = step % len(contestants)
            for contestant in contestants[first:] + contestants[:first]:
                seconds, digest = contestant.take(step)
                if digest != expected:
                    raise BenchmarkFailed(
                        f"In step {step} of {scenario.name}, {contestant.tool} holds {digest}, "
                        f"but should hold {expected}."
                    )
                if step != _WARM_UP:
                    samples[contestant.tool].append(seconds)
    return Result(scenario, samples, {each.tool: each.versions for each in contestants})
