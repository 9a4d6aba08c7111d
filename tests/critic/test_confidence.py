"""What lowers the confidence, and how far."""

import dataclasses

import pytest

from devassist.critic.confidence import PatchFacts, confidence_in
from devassist.critic.finding import Finding
from devassist.proof.verdict import Verdict
from devassist.result import Counts, Status, SuiteSummary
from devassist.runners.outcomes import COMMAND

TESTS = SuiteSummary(
    before=Counts(passed=8, failed=1), after=Counts(passed=9, failed=0), fixed=["a"]
)
ONE = Counts(passed=1, failed=0)


def confidence(status=Status.FIXED, reason="tests_pass", tests=(), findings=(), **facts):
    verdict = Verdict(status, reason, tests=dataclasses.replace(TESTS, **dict(tests)))
    return confidence_in(verdict, findings, PatchFacts(**facts))


def test_a_small_fix_among_many_tests_is_trusted():
    assert dataclasses.astuple(confidence()) == (
        "high",
        ["It fixes 1 test, with 8 more passing.", "No rule found a shortcut in the patch."],
    )


@pytest.mark.parametrize(
    ("facts", "level", "reason"),
    [
        ({"findings": [Finding("a.py", 3, "cheats", "Do not.")]}, "low", "a.py:3 cheats."),
        ({"tests": {"fixed": []}, "author": "search"}, "low", "No test shows"),
        ({"tests": {"still_failing": ["b"]}}, "low", "leaves 1 test failing"),
        ({"changed_tests": ["test_a.py"]}, "low", "changes your tests: test_a.py"),
        ({"findings": [Finding("a.py", 3, "is odd")]}, "medium", "a.py:3 is odd."),
        ({"status": Status.UNVERIFIED, "reason": "needs_review"}, "medium", "cannot vouch"),
        ({"tests": {"after": ONE}}, "medium", "So few"),
        ({"tests": {"fixed": [COMMAND], "after": ONE}}, "medium", "exit code"),
        ({"tests": {"blocked": ["b", "c"]}}, "medium", "2 blocked tests"),
        ({"tests": {"flaky": ["b"]}}, "medium", "1 flaky test"),
        ({"reason": "reproduction_passes", "tests": {"edited": ["t.py"]}}, "medium", "written with"),
        ({"has_request": True}, "medium", "the request"),
        ({"author": "search"}, "medium", "A search"),
        ({"author": "memory"}, "medium", "an earlier run"),
        ({"lines_changed": 61, "files_changed": 1}, "medium", "61 lines in 1 file"),
    ],
)  # fmt: skip
def test_the_gravest_reason_sets_the_level_and_comes_first(facts, level, reason):
    found = confidence(**facts)
    assert found.level == level and reason in found.reasons[0]
