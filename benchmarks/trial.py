"""What a tool implements to take part in a scenario."""

import time
from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path

Seconds = dict[str, float]
COMPARED = "compared"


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

    @abstractmethod
    def run(self, step: int) -> None:
        """The timed work."""

    @abstractmethod
    def digest(self) -> str:
        """`digest_sql` of the result as the tool has stored it."""

    def measure(self, step: int) -> Seconds:
        started = time.perf_counter()
        self.run(step)
        return {COMPARED: time.perf_counter() - started}
