"""Taking an edit through the checks, the cheapest first, and telling the host of one that passes."""

from __future__ import annotations

from typing import Callable

from .belief import BELIEVABLE, Prior
from .candidates import Candidate, as_fix
from .comparing import Comparer
from .judging import Judge
from .probe import params, tell_host
from .running import DURATIONS, FAILING, PASSING
from .source import Source
from .stopping import Stopwatch

QUICK_SUITE_SECONDS = 4.0
"""A slower suite is run whole only for the best edits, by the host."""
SEPARATE_SHARE, ENTANGLED_SHARE = 0.5, 0.1
"""What is left of the score of an edit that mends only some failures. It keeps more if the others
never run its function, since they then have a cause of their own."""


class Appraiser:
    def __init__(
        self, judge: Judge, stopwatch: Stopwatch, read: Callable[[str], Source], prior: Prior
    ) -> None:
        self._judge, self._stopwatch, self._read = judge, stopwatch, read
        self._prior = prior
        self._comparer = Comparer(judge.run, read)

    def appraise(self, candidate: Candidate, lead: str, elsewhere: set[str]) -> None:
        """`elsewhere` holds the failing tests that are known not to run the edited function."""
        judge, is_worth_checking = self._judge, self._stopwatch.is_worth_checking

        def score_with(left: frozenset[str]) -> float:
            is_separate = left.intersection(judge.failing) <= elsewhere and left & elsewhere
            share = SEPARATE_SHARE if is_separate else ENTANGLED_SHARE
            return candidate.likelihood * (share if left else 1)

        left = judge.still_failing(candidate, lead)
        if left is None or not is_worth_checking(score_with(left), bool(left)):
            return
        with judge.alone():
            untraced = judge.check_related(candidate)
            if untraced is None:
                return
            left |= untraced
            if not is_worth_checking(score_with(left), bool(left)):
                return
            comparison = self._comparer.compare(candidate, judge.failing)
            score = score_with(left) * comparison.closeness
            if not is_worth_checking(score, bool(left)):
                return
            stands, is_proven = True, False
            if _suite_seconds() <= QUICK_SUITE_SECONDS:
                stands, is_proven = judge.check_all(candidate, left)
            if not stands:
                return
            odds = self._prior.odds_of(score, set(judge.failing) - left if left else FAILING)
            note = self._stopwatch.note_a_partial_fix if left else self._stopwatch.note_a_fix
            note(score, odds >= BELIEVABLE)
        name = params["suspects"][candidate.suspect]["name"]
        fix = as_fix(candidate, self._read(candidate.path), name)
        found = {"odds": odds, "conduct": comparison.conduct, "is_partial": bool(left)}
        tell_host(fix={**fix, **found, "is_proven": is_proven})


def _suite_seconds() -> float:
    """A fork saves the runner's start, which may be most of a small suite's time."""
    seconds: float = params["suite_seconds"]
    return min(seconds, sum(DURATIONS.values())) if PASSING.issubset(DURATIONS) else seconds
