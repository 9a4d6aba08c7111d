"""Sharing the time cap between the work, the final check and the cleaning up."""

import contextlib
from collections.abc import Iterator

from .budget import Budget, LimitReached

CLEAN_UP_SECONDS = 1.0


class TimeBudget:
    """The shares of a run's time cap.

    A `for_` method raises `LimitReached` if its share is spent.
    """

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self._for_check = 0.0

    def keep_room(self, seconds_of_one_check: float) -> None:
        """Reserve time for two final checks, but at most half of what is left."""
        self._for_check = min(2 * seconds_of_one_check + 1, self.seconds_for_tests() / 2)

    @contextlib.contextmanager
    def checking(self) -> Iterator[None]:
        """Free the reserved time for the final check and its verifiers."""
        kept, self._for_check = self._for_check, 0.0
        try:
            yield
        finally:
            self._for_check = kept

    def for_check(self) -> float:
        """The seconds left for the final check."""
        return self.budget.seconds_left(self._for_clean_up)

    def for_tests(self) -> float:
        """The seconds left for a test run of the proof, less a moment to stop and judge it."""
        return self.budget.seconds_left(2 * self._for_clean_up)

    def seconds_for_tests(self) -> float:
        """`for_tests`, but 0 in place of an error."""
        with contextlib.suppress(LimitReached):
            return self.for_tests()
        return 0.0

    def for_work(self) -> float:
        """The seconds left for model and tool calls."""
        return self.budget.seconds_left(self._for_clean_up + self._for_check)

    @property
    def _for_clean_up(self) -> float:
        return min(CLEAN_UP_SECONDS, self.budget.limits.max_seconds / 4)
