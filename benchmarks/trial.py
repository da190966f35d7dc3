"""What a tool implements to take part in a scenario."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import ParamSpec

Seconds = dict[str, float]
COMPARED = "compared"
P = ParamSpec("P")


def timed(work: Callable[P, object], *arguments: P.args, **named: P.kwargs) -> float:
    started = time.perf_counter()
    work(*arguments, **named)
    return time.perf_counter() - started


class BenchmarkFailed(Exception):
    """A tool failed or wrote the wrong data, so its times mean nothing."""


class Trial(ABC):
    """One tool in one scenario. Each step has other data or other SQL than the one before."""

    packages: tuple[str, ...]

    def __init__(self, folder: Path, inputs: Path, cleanup: ExitStack) -> None:
        self.folder, self.inputs, self.cleanup = folder, inputs, cleanup

    @abstractmethod
    def set_up(self) -> None:
        """Not timed."""

    def prepare(self, step: int) -> None:  # noqa: B027
        """Not timed."""

    def run(self, step: int) -> None:
        """The timed work, unless the trial has a `measure` of its own."""
        raise NotImplementedError

    @abstractmethod
    def digest(self) -> str:
        """`digest_sql` of the result as the tool has stored it."""

    def measure(self, step: int) -> Seconds:
        return {COMPARED: timed(self.run, step)}
