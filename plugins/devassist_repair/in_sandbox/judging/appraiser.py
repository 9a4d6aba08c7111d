"""Taking an edit through the checks, the cheapest first, and telling the host of one that passes."""

from __future__ import annotations

import time

from ..edits.candidates import CandidateEdit
from ..edits.reverts import sparing
from ..odds import BELIEVABLE, Prior
from ..runner.probe import params, tell_host
from ..source import Read, Source
from ..trials.swapper import compiles
from ..trials.timed_tests import DURATIONS, FAILING, PASSING
from .disturbance import DisturbanceMeter
from .judge import EditJudge
from .mutants import count_statements, mutants_of
from .stopwatch import Stopwatch
from .summary import as_fix, slack_of

QUICK_SUITE_SECONDS = 4.0
"""A slower suite is run whole only for the best edits, by the host."""
TRIPPING_SHARE = 0.05
"""An edit that trips on inputs near the tests' holds the search back only as one this much weaker."""
SEPARATE_SHARE, ENTANGLED_SHARE = 0.5, 0.1
"""What is left of the score of an edit that mends only some failures. It keeps more if the others
never run its function, since they then have a cause of their own."""


class Appraiser:
    """Decides whether a candidate is a fix, scores it, and reports it with its evidence."""

    def __init__(self, judge: EditJudge, stopwatch: Stopwatch, read: Read, prior: Prior) -> None:
        self._judge, self._stopwatch, self._read = judge, stopwatch, read
        self._prior = prior
        self._meter = DisturbanceMeter(judge.run, read)

    def appraise(self, candidate: CandidateEdit, lead: str, elsewhere: set[str]) -> None:
        """Check a candidate, and tell the host if it mends failures and breaks nothing.

        `lead` is the failing test that it must mend. `elsewhere` holds the failing tests that are
        known not to run the edited function.
        """
        judge, is_worth_checking = self._judge, self._stopwatch.is_worth_checking

        def score_with(left: frozenset[str]) -> float:
            is_separate = left.intersection(judge.failing) <= elsewhere and left & elsewhere
            share = SEPARATE_SHARE if is_separate else ENTANGLED_SHARE
            return candidate.likelihood * (share if left else 1)

        left = judge.still_failing(candidate, lead)
        if left is None or not is_worth_checking(score_with(left), bool(left)):
            return
        if candidate.is_revert and self._removes_too_much(candidate, lead, left):
            return
        with judge.alone():
            untraced = judge.check_related(candidate)
            if untraced is None:
                return
            left |= untraced
            if not is_worth_checking(score_with(left), bool(left)):
                return
            comparison = self._meter.compare(candidate, judge.failing)
            score = score_with(left) * comparison.closeness
            if not is_worth_checking(score, bool(left)):
                return
            stands, is_proven = True, False
            if _suite_seconds() <= QUICK_SUITE_SECONDS:
                stands, is_proven = judge.check_all(candidate, left)
            if not stands:
                return
            mended = set(judge.failing) - left if left else FAILING
            witnesses = mended.difference(params["cut_short"])
            odds = self._prior.odds_of(score, witnesses)
            source = self._read(candidate.path)
            edited = Source(source.path, candidate.edit.applied_to(source.text))
            # Only the best edit is written, so a mere rival is not examined.
            is_best = score >= self._stopwatch.best
            slack = self._slack(candidate, edited, lead, left) if is_best else None
            score *= TRIPPING_SHARE if comparison.trips else 1
            if left:
                self._stopwatch.note_a_partial_fix(score, odds >= BELIEVABLE)
            else:
                is_believed = odds >= BELIEVABLE and not comparison.trips
                self._stopwatch.note_a_fix(score, candidate.suspect, is_believed)
        evidence = {
            "odds": odds,
            "weight": candidate.edit.weight,
            "witnesses": len(witnesses),
            "conduct": comparison.conduct,
            "is_partial": bool(left),
            "mends": sorted(mended) if left else [],
            "is_proven": is_proven,
            "slack": slack,
            "covering": len(params["covering"][candidate.suspect]),
            "disturbance": comparison.values,
            "paths": comparison.paths,
            "is_revert": candidate.is_revert,
            "removes_code": count_statements(edited) < count_statements(source),
            "breaks_an_example": comparison.breaks_an_example,
            "trips": comparison.trips,
        }
        name = params["suspects"][candidate.suspect]["name"]
        tell_host(fix={**as_fix(candidate, source, name), **evidence})

    def _slack(
        self, candidate: CandidateEdit, edited: Source, lead: str, left: frozenset[str]
    ) -> str | None:
        """Say how the edit can be switched off with no test noticing.

        Empty if it cannot, and None if time ran out.
        """
        source = self._read(candidate.path)
        for mutant in mutants_of(source, candidate.edit, edited):
            switched = candidate._replace(edit=mutant.edit)
            if compiles(source, switched) and self._does_as_well(switched, lead, left):
                return slack_of(mutant)
        # Past the deadline every trial fails, which would read as a pinned edit.
        return "" if time.monotonic() < self._stopwatch.deadline else None

    def _does_as_well(self, candidate: CandidateEdit, lead: str, left: frozenset[str]) -> bool:
        failing = self._judge.still_failing(candidate, lead)
        if failing is None or not failing <= left:
            return False
        untraced = self._judge.check_related(candidate)
        if untraced is None or not untraced <= left:
            return False
        return _suite_seconds() > QUICK_SUITE_SECONDS or self._judge.check_all(candidate, left)[0]

    def _removes_too_much(self, revert: CandidateEdit, lead: str, left: frozenset[str]) -> bool:
        """Whether the failing tests do as well with one of the new statements left in."""
        source = self._read(revert.path)
        for edit in sparing(source, revert.edit):
            smaller = revert._replace(edit=edit)
            if compiles(source, smaller):
                failing = self._judge.still_failing(smaller, lead)
                if failing is not None and failing <= left:
                    return True
        return False


def _suite_seconds() -> float:
    """A fork saves the runner's start, which may be most of a small suite's time."""
    seconds: float = params["suite_seconds"]
    return min(seconds, sum(DURATIONS.values())) if PASSING.issubset(DURATIONS) else seconds
