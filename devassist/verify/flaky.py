"""Finding the tests that flip with no change. They prove nothing, either way."""

from collections import defaultdict
from collections.abc import Collection

from ..project.workspace import Workspace
from .outcomes import SuiteRun
from .suite import Suite

REPEATS = 10
REPEAT_SECONDS = 0.3  # No further repeat starts after this long.
WHOLE_RERUNS = 3
WHOLE_RERUN_SECONDS = 1.0


def flaky_among(
    suspects: Collection[str], baseline: SuiteRun, suite: Suite, original: Workspace
) -> set[str]:
    """Those whose outcome on the unchanged code is not always the baseline's."""
    expected = {
        name: case.outcome
        for name in suspects
        if (case := baseline.results.get(name)) and (not case.covers and not baseline.timed_out)
    }
    timeout = 30 + 3 * baseline.seconds
    flaky: set[str] = set()
    if expected and baseline.runner in ("pytest", "unittest"):
        seen: defaultdict[str, set[str]] = defaultdict(set)
        params = {"times": REPEATS, "seconds": REPEAT_SECONDS, "timeout": timeout}
        for told in suite.drive(original, timeout, "devassist_probe.repeat", params, expected):
            for name, outcome in told["outcomes"].items():
                seen[name].add(outcome)
        flaky = {name for name in expected if {"passed", "failed"} <= seen[name]}
        # A steady but different outcome may come from running alone; only a whole run tells.
        expected = {n: was for n, was in expected.items() if seen[n] and was not in seen[n]}
    for count in range(1, WHOLE_RERUNS + 1):
        if not expected.keys() - flaky:
            break
        again = suite.run(original, timeout).results
        flaky |= {n for n in expected if n in again and again[n].outcome != expected[n]}
        if count * baseline.seconds > WHOLE_RERUN_SECONDS:
            break
    return flaky
