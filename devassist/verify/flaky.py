"""Finding the tests that flip with no change. They prove nothing, either way."""

import itertools
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager

from ..project.workspace import Workspace
from .outcomes import SuiteRun
from .suite import Suite

REPEATS = 10
REPEAT_SECONDS = 0.3  # No further repeat starts after this long.
REPEATING = {"times": REPEATS, "seconds": REPEAT_SECONDS}
FRESH_RUNS = 4
FRESH_RUN_SECONDS = 3


def flaky_among(
    suspects: Collection[str],
    first: SuiteRun,
    suite: Suite,
    workspace: Workspace,
    fresh: Callable[[], AbstractContextManager[Workspace]],
    done: Sequence[dict[str, str]] = (),
) -> set[str]:
    """Those whose outcome is not always as in `first`. Both sandboxes hold the code that it ran.

    `done` holds the repeats that `first` made by itself.
    """
    seen: dict[str, list[str]] = {
        name: [case.outcome]
        for name in suspects
        if (case := first.results.get(name)) and not (case.covers or case.looped or first.timed_out)
    }
    timeout = 30 + 3 * first.seconds
    if seen and not (done and all(seen.keys() <= outcomes.keys() for outcomes in done)):
        done = _repeats(seen, first, suite, workspace, timeout)
    for outcomes in done:
        for name in seen.keys() & outcomes.keys():
            seen[name].append(outcomes[name])
    flips = {name: sum(a != b for a, b in itertools.pairwise(seen[name])) for name in seen}
    flaky = {name for name in seen if flips[name] > 1}
    # One flip may come from running alone, or from files that the first run left: a real bug.
    doubtful = {name for name in seen if flips[name] == 1}
    for count in range(FRESH_RUNS):
        if not doubtful - flaky or count * first.seconds > FRESH_RUN_SECONDS:
            break
        with fresh() as other:
            again = suite.run(other, timeout).results
        flaky |= {n for n in doubtful & again.keys() if again[n].outcome != seen[n][0]}
    return flaky


def _repeats(
    tests: Collection[str], first: SuiteRun, suite: Suite, workspace: Workspace, timeout: float
) -> list[dict[str, str]]:
    if first.runner in ("pytest", "unittest"):
        params = REPEATING | {"timeout": timeout}
        told = suite.drive(workspace, timeout, "devassist_probe.repeat", params, tests)
        return [each["outcomes"] for each in told]
    times = min(REPEATS, 1 + int(1 / max(first.seconds, 0.01)))
    runs = (suite.run(workspace, timeout) for _ in range(times))
    return [{name: case.outcome for name, case in run.results.items()} for run in runs]
