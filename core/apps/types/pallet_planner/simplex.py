"""The linear programme behind the choice of patterns. It is small: a row for each kind."""

import numpy as np

from core.apps.types.pallet_planner.compiled import Array

_TINY = 1e-9


class Cover:
    """The fewest pallets that cover the demand, if a pattern may be used a fraction of a time."""

    def __init__(self, demand: Array, patterns: Array) -> None:
        """Each pattern is a row of counts. The first ones must be a single case of each kind."""
        kinds = len(demand)
        # Taking a case away is free, which lets the patterns cover more than the demand.
        self._columns = np.vstack([-np.eye(kinds), patterns])
        self._basis = np.arange(kinds, 2 * kinds)
        self._inverse = np.eye(kinds)
        self._amounts = demand.astype(float)

    def add(self, pattern: Array) -> None:
        self._columns = np.vstack([self._columns, pattern])

    def solve(self) -> Array:
        """Returns each kind's price: the share of a pallet that one more case would cost."""
        kinds = len(self._basis)
        costs = (np.arange(len(self._columns)) >= kinds).astype(float)
        for _ in range(50 * kinds):  # A limit, since ties can make the method go round in circles.
            prices: Array = costs[self._basis] @ self._inverse
            savings = self._columns @ prices - costs
            entering = savings.argmax()
            if savings[entering] < 1e-7:
                break
            direction = self._inverse @ self._columns[entering]
            limits = self._amounts / np.maximum(direction, _TINY)
            leaving = np.where(direction > _TINY, limits, np.inf).argmin()
            row = self._inverse[leaving] / direction[leaving]
            self._inverse -= np.outer(direction, row)
            self._amounts -= direction * limits[leaving]
            self._inverse[leaving], self._amounts[leaving] = row, limits[leaving]
            self._basis[leaving] = entering
        return prices

    @property
    def uses(self) -> dict[int, float]:
        """How often each pattern is used, by its number."""
        numbers = (self._basis - len(self._basis)).tolist()
        pairs = zip(numbers, self._amounts.tolist(), strict=True)
        return {number: amount for number, amount in pairs if number >= 0 and amount > 1e-6}
