"""What the hook adds to passing tests. It needs a Docker engine and user namespaces."""

import contextlib
import json
import statistics
import sys
import tempfile
from pathlib import Path

from common import COMMAND, describe_machine, measure, report
from support.projects import FIXED, TESTS, commit_all, lay_out

ROUNDS = 9
TARGET_SECONDS = 1.5
SANDBOXES = ("docker", "namespace")


def seconds_of_tests():
    output, seconds, _ = measure(sys.executable, "-m", "pytest", "-q")
    assert b"2 passed" in output
    return seconds


def seconds_of_hook(sandbox):
    """In all, and between the run's start and its result."""
    flags = ["--sandbox", sandbox, "--python", sys.executable, "--json"]
    output, seconds, _ = measure(COMMAND, "hook", *flags)
    result = json.loads(output)
    assert (result["status"], result["iterations"]) == ("clean", 0), result["summary"]
    return seconds, result["usage"]["seconds"]


def added_by_hook(sandbox):
    """In turns, so that other load on the machine falls on both alike."""
    rounds = [(seconds_of_tests(), *seconds_of_hook(sandbox)) for _ in range(ROUNDS)]
    tests = statistics.median(tests for tests, _, _ in rounds)
    added = statistics.median(whole - tests for tests, whole, _ in rounds)
    around = statistics.median(whole - run for _, whole, run in rounds)
    value = f"{added:.2f} s to {tests:.2f} s of tests; {around:.2f} s of it is start-up and exit"
    return report(f"Hook, {sandbox}, adds", value, f"{TARGET_SECONDS} s", added < TARGET_SECONDS)


def main():
    describe_machine()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        commit_all(lay_out(Path(folder), {"stats.py": FIXED, "test_stats.py": TESTS}))
        met = [added_by_hook(sandbox) for sandbox in SANDBOXES]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
