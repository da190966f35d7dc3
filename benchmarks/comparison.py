"""Trials of several tools side by side: they take turns, and every result is checked."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmarks.contestant import SLUICEGATE, TOOLS, started
from benchmarks.rows import Row, Samples
from benchmarks.scenario import Bench
from benchmarks.trial import COMPARED, BenchmarkFailed, Seconds

_SET_UP = 0


@dataclass(frozen=True)
class Comparison:
    samples: dict[str, list[Seconds]]

    def of(self, figure: str, tool: str = SLUICEGATE) -> Samples:
        return [sample[figure] for sample in self.samples.get(tool, [])]

    def everything(self) -> dict[str, Samples]:
        return {
            f"{tool}: {figure}": self.of(figure, tool)
            for tool, samples in self.samples.items()
            for figure in samples[0]
        }

    def row(
        self,
        label: str,
        rivals: Sequence[str],
        at_most: float,
        beside: Sequence[str] = (),
        figure: str = COMPARED,
    ) -> Row:
        return Row(
            label,
            self.of(figure),
            at_most=at_most,
            against={TOOLS[tool]: self.of(figure, tool) for tool in rivals},
            beside={TOOLS[tool]: self.of(figure, tool) for tool in beside},
            details=self.everything(),
        )


def compare(
    bench: Bench,
    write_inputs: Callable[[Path, int], str],
    others: Sequence[str] = (),
    *,
    repeats: int,
    warm_ups: int = 1,
    package: str = "benchmarks.tools",
) -> Comparison:
    """Each tool's trial is the class named after the scenario, in its module of the package.

    `write_inputs` is called before each step, and gives the digest that the step must end in.
    """
    tools = [SLUICEGATE, *(tool for tool in others if tool in bench.tools)]
    samples: dict[str, list[Seconds]] = {tool: [] for tool in tools}
    write_inputs(bench.folder, _SET_UP)
    with ExitStack() as stack:
        contestants = [
            stack.enter_context(started(package, tool, bench.name, bench.folder)) for tool in tools
        ]
        bench.versions.update({each.tool: each.versions for each in contestants})
        for step in range(1, 1 + warm_ups + bench.repeats(repeats)):
            expected = write_inputs(bench.folder, step)
            first = step % len(contestants)
            for contestant in contestants[first:] + contestants[:first]:
                seconds, digest = contestant.take(step)
                if digest != expected:
                    raise BenchmarkFailed(
                        f"In step {step}, {contestant.tool} holds {digest}, "
                        f"but should hold {expected}."
                    )
                if step > warm_ups:
                    samples[contestant.tool].append(seconds)
    return Comparison(samples)
