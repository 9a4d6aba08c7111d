"""Comparing a replay with the recorded run: their results, and the first step that differs."""

import itertools
import re
from collections.abc import Iterator

from ..events.describe import counts_in_words
from ..events.types import BaselineTaken, PhaseChanged, SuiteCounted, SuiteRan, ToolEnded, Verified
from ..journal.reader import Segment
from ..result import Counts, Result, Status, SuiteSummary
from ..util.text import KEY_MARK, one_line

# Durations, addresses and temporary folders differ between any two runs.
PASSING = re.compile(r"\b\d+(\.\d+)? ?m?s\b|\b0x[0-9a-f]{6,}|/tmp/[\w.-]+")


def result_difference(recorded: Result, again: Result) -> str | None:
    """How the replay's result differs from the recorded one, as a clause. None if it does not."""
    # A conflict, or a failure to write, befell a run only as its patch was delivered.
    was_delivered = recorded.reason not in ("conflict", "apply_failed", "cannot_record")
    if recorded.status != again.status and (was_delivered or again.exit_code):
        return f"it ends as {again.status}, not {recorded.status}"
    if not _is_same(recorded.patch, again.patch):
        return "its patch is another"
    if _test_outcomes(recorded.tests, again.tests) != _test_outcomes(again.tests, recorded.tests):
        return "its tests end otherwise"
    is_same_limit = recorded.status is not Status.LIMIT or recorded.reason == again.reason
    return None if is_same_limit else f"it stops at {again.reason}, not {recorded.reason}"


def _test_outcomes(tests: SuiteSummary | None, other: SuiteSummary | None) -> object:
    """The test outcomes to compare.

    How far a slow suite got depends on the clock, so is left out.
    """
    if not (tests and other):
        return bool(tests)
    if tests.not_run or other.not_run:
        return sorted(tests.fixed), bool(tests.broken)
    return tests.after.passed, tests.after.failed, sorted(tests.broken)


def first_difference(recorded: Segment, again: Segment) -> str | None:
    """Describe the first step at which the replay differs from the record, if there is one."""
    for old, new in itertools.zip_longest(_steps(recorded), _steps(again)):
        if old is None:  # Where a segment was cut short, the replay may well get further.
            return f"The record lacks {new[0]}." if _ran_to_its_end(recorded) else None
        if new is None:
            return f"The replay never came to {old[0]}."
        if old[0] != new[0]:
            return f"In place of {old[0]} came {new[0]}."
        for was, now in itertools.zip_longest(
            old[1].splitlines(), new[1].splitlines(), fillvalue=""
        ):
            if not _is_same(PASSING.sub("", was), PASSING.sub("", now)):
                return f"In {old[0]}:\n  recorded: {one_line(was, 200)}\n  replayed: {one_line(now, 200)}"
    return None


def _is_same(recorded: str, again: str) -> bool:
    """Whether two texts match, where a secret's mark in the record matches any text."""
    if KEY_MARK not in recorded:
        return recorded == again
    return bool(re.fullmatch(".+?".join(map(re.escape, recorded.split(KEY_MARK))), again))


def _ran_to_its_end(segment: Segment) -> bool:
    return bool(segment.result and segment.result.status is not Status.INTERRUPTED)


def _steps(segment: Segment) -> Iterator[tuple[str, str]]:
    """The segment's steps, each with a name and its outcome as text."""
    turn = 0
    for event in segment.events:
        match event:
            case PhaseChanged():
                turn = event.iterations
            case BaselineTaken(is_whole=False):
                yield "the first run of the tests", "it went on in the background"
            case BaselineTaken():
                failing = "\n".join(sorted(event.required))
                yield "the first run of the tests", f"{_tally(event)}\n{failing}"
            case ToolEnded():
                yield f"turn {turn}'s call of {one_line(event.name, 64)}", event.result
            case SuiteRan():
                yield f"the tests after turn {turn}", _tally(event)
            case Verified():
                yield f"the final check after turn {turn}", f"{event.status}: {event.reason}"


def _tally(event: SuiteCounted) -> str:
    """The counts in words, without the skipped tests, which not every journal counts."""
    return counts_in_words(Counts(passed=event.passed, failed=event.failed))
