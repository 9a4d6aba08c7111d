"""Knowing when to stop. The workers share what the best edits so far have scored."""

from __future__ import annotations

import mmap
import time

RIVAL_SHARE = 0.1
"""An edit with less than this share of the best score is not worth a mention."""
RIVAL_SECONDS = (1.0, 3.0)
BETTER_SECONDS = 8.0
PARTIAL_SHARE = 0.15
BEST, BEST_PARTIAL, BEST_SUSPECT, RIVALS_UNTIL, BETTER_UNTIL, LEAST = range(6)


class Stopwatch:
    """Decides which edits are still worth the time. Its state is memory that forks share."""

    def __init__(self, deadline: float) -> None:
        self.deadline = deadline
        self._began = time.monotonic()
        self._shared: memoryview[float] = memoryview(mmap.mmap(-1, 48)).cast("d")
        self._shared[RIVALS_UNTIL] = self._shared[BETTER_UNTIL] = deadline

    @property
    def best(self) -> float:
        """The score of the best whole fix so far, or 0."""
        return self._shared[BEST]

    def note_a_fix(self, score: float, suspect: int, is_believable: bool) -> None:
        """Record a whole fix. A new best one shortens the time left for other edits."""
        if score > self.best:
            self._shared[BEST] = score
            self._shared[LEAST] = score * RIVAL_SHARE
            self._shared[BEST_SUSPECT] = suspect
            spent = time.monotonic() - self._began
            if is_believable:
                self._stop_in(max(spent, BETTER_SECONDS))
            rivals = min(max(spent / 2, RIVAL_SECONDS[0]), RIVAL_SECONDS[1])
            self._shared[RIVALS_UNTIL] = min(time.monotonic() + rivals, self.deadline)

    def note_a_partial_fix(self, score: float, is_believable: bool) -> None:
        """Record an edit that mends only some failures.

        One edit may yet mend everything, but the other bugs need their share of the time.
        """
        self._shared[BEST_PARTIAL] = max(score, self._shared[BEST_PARTIAL])
        if is_believable:
            self._stop_in(PARTIAL_SHARE * (self.deadline - self._began))

    def is_worth_trying(self, likelihood: float, suspect: int) -> bool:
        """Whether to try an edit, given the best fix so far and the time.

        An edit scores no more than its likelihood, so only a likelier one can beat the best.

        Rivals on the best edit's own line get as long, since a busy machine must not hide them.
        """
        matters = likelihood > self.best or suspect == self._shared[BEST_SUSPECT]
        until = self._shared[BETTER_UNTIL if matters else RIVALS_UNTIL]
        return time.monotonic() < until and likelihood > self._shared[LEAST]

    def is_worth_checking(self, score: float, is_partial: bool) -> bool:
        """Whether an edit with this score could matter enough to run more tests on it."""
        if is_partial:
            return not self.best and score > self._shared[BEST_PARTIAL]
        return score > self._shared[LEAST]

    def _stop_in(self, seconds: float) -> None:
        self._shared[BETTER_UNTIL] = min(self._shared[BETTER_UNTIL], time.monotonic() + seconds)
