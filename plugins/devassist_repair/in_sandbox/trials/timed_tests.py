"""The job of running tests, each within a limit scaled from its own time."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from ..runner.limits import die_after
from ..runner.probe import in_pairs, params
from .trial_runner import SLOWDOWN, TrialContext

PASSED, NOT_STARTED = "(passed)", "(not started)"
SPARE_SECONDS = 0.15
SHARE_OF_SUITE = 0.1

DURATIONS: dict[str, float] = params["durations"]
FAILING, PASSING = frozenset(params["failing"]), frozenset(params["passing"])
EXCUSED = frozenset(params["excused"])
# A failing test may stop early, and need as long as a passing one once it is fixed.
FLOOR = sorted(DURATIONS.values())[len(DURATIONS) * 9 // 10] if DURATIONS else 0.0


class TimedResult(NamedTuple):
    """How far a run of tests got."""

    verdict: str = NOT_STARTED
    """`PASSED`, or the test that failed."""
    tolerated: tuple[str, ...] = ()
    """The tests that failed and were allowed to."""


def run_tests(
    context: TrialContext, tests: Sequence[str] | None, may_fail: frozenset[str] = frozenset()
) -> None:
    """A trial's job: run tests until one fails that may not, and post a `TimedResult`.

    None stands for the whole suite.
    """
    session = context.session
    tests = list(session.tests) if tests is None else tests
    tolerated: tuple[str, ...] = ()
    for test, following in in_pairs(tests):
        context.post(TimedResult(test, tolerated))
        die_after(seconds_allowed(test))
        outcome = session.run(test, following) if test in session.tests else "failed"
        is_new = test not in FAILING and test not in PASSING
        if outcome == "passed" or (outcome == "skipped" and is_new) or test in EXCUSED:
            continue
        if test not in may_fail:
            return
        tolerated += (test,)
    if tests:
        context.post(TimedResult(PASSED, tolerated))


def seconds_allowed(test: str) -> float:
    """The processor time that a test may take before it counts as hung."""
    if _is_timed(test):
        return SPARE_SECONDS + SLOWDOWN * max(DURATIONS[test], FLOOR)
    # One that is cut short by mistake is cut short unedited too, and then set aside.
    share = SHARE_OF_SUITE if test in PASSING else 1.0
    expected: float = max(DURATIONS.get(test, 0.0), share * params["suite_seconds"])
    return SPARE_SECONDS + SLOWDOWN * expected


def seconds_to_wait(tests: Sequence[str] | None) -> float:
    """The clock time to allow for these tests, in case a fork is blocked rather than busy."""
    expected = sum(DURATIONS.get(test, 0) + FLOOR for test in tests or ())
    if not tests or not all(map(_is_timed, tests)):
        expected += params["suite_seconds"]
    return 2 + 2 * SLOWDOWN * expected


def _is_timed(test: str) -> bool:
    """Whether a test's own duration is known.

    Only failing tests were timed alone. Another may pay for a set-up that it once shared.
    """
    return test in DURATIONS and test in FAILING
