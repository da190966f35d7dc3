"""Time that a search may spend."""

from collections.abc import Callable

Clock = Callable[[], float]

GRACE_SECONDS = 0.1


class Budget:
    def __init__(self, seconds: float, clock: Clock) -> None:
        self._clock = clock
        self._start = clock()
        self.seconds = seconds

    @property
    def spent(self) -> float:
        return self._clock() - self._start

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    @property
    def is_overdrawn(self) -> bool:
        """Whether even work that is nearly done should be dropped."""
        return self.left < -GRACE_SECONDS

    def share(self, fraction: float) -> "Budget":
        """That fraction of what is left, starting now."""
        return Budget(max(self.left, 0) * fraction, self._clock)

    def at_most(self, seconds: float) -> "Budget":
        return Budget(min(seconds, max(self.left, 0)), self._clock)

    def about(self, seconds: float) -> "Budget":
        """That long, or all that is left if the rest would be too little to use."""
        return self.at_most(seconds) if self.left > 1.5 * seconds else self.share(1)
