"""How far a patch can be trusted beyond its tests, and why."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ..proof.verdict import Verdict
from ..result import Confidence, Status
from ..runners.outcomes import COMMAND
from ..util.text import counted, some_of
from .finding import Finding

Level = Literal["high", "medium", "low"]
Author = Literal["model", "search", "memory"]
LEVELS: tuple[Level, ...] = ("low", "medium", "high")
FEW_TESTS, MANY_LINES, MANY_FILES, MOST_FINDINGS = 3, 60, 5, 5


@dataclass(frozen=True, kw_only=True)
class PatchFacts:
    """What bears on confidence besides the tests: a patch's size, author and reach."""

    lines_changed: int = 0
    files_changed: int = 0
    changed_tests: Sequence[str] = ()
    """The files in which a test of the user's was changed, not merely added."""
    has_request: bool = False
    author: Author = "model"


def confidence_in(verdict: Verdict, findings: Sequence[Finding], facts: PatchFacts) -> Confidence:
    """Rate a patch, with reasons. The level is that of the gravest reason, which comes first."""
    found: list[tuple[Level, str]] = [
        ("low" if finding.rejects else "medium", str(finding._replace(remedy="")))
        for finding in findings[:MOST_FINDINGS]
    ]
    reasons = [*found, *_of_the_tests(verdict), *_of_the_patch(verdict, facts)]
    if not findings:
        reasons.append(("high", "No rule found a shortcut in the patch."))
    reasons.sort(key=lambda reason: LEVELS.index(reason[0]))
    return Confidence(level=reasons[0][0], reasons=[text for _, text in reasons])


def _of_the_tests(verdict: Verdict) -> Iterator[tuple[Level, str]]:
    tests = verdict.tests
    if verdict.reason == "gates_pass":
        yield "medium", "A gate that failed now passes; no test shows the change."
        return
    if not tests or not tests.fixed:
        yield "low", "No test shows that the patch fixes anything."
        return
    if tests.still_failing:
        yield "low", f"The patch leaves {counted(len(tests.still_failing), 'test')} failing."
    elif verdict.status is Status.UNVERIFIED:
        yield "medium", "The tests cannot vouch for all of the patch."
    if tests.fixed == [COMMAND] and tests.after.passed == 1:
        yield "medium", "Only the test command's exit code was seen, not each test."
    else:
        others = max(tests.after.passed - len(tests.fixed), 0)
        tally = f"It fixes {counted(len(tests.fixed), 'test')}, with {others} more passing."
        if tests.after.passed < FEW_TESTS:
            yield "medium", f"{tally} So few leave room for a wrong fix."
        else:
            yield "high", tally
    if verdict.reason == "reproduction_passes" and tests.edited:
        yield "medium", "The test that proves the patch was written with it."
    for kind, names in (("blocked", tests.blocked), ("flaky", tests.flaky)):
        if names:
            yield "medium", f"{counted(len(names), f'{kind} test')} could not check the patch."


def _of_the_patch(verdict: Verdict, facts: PatchFacts) -> Iterator[tuple[Level, str]]:
    if facts.changed_tests:
        yield "low", f"The patch changes your tests: {some_of(facts.changed_tests, 3)}."
    if facts.has_request and verdict.reason == "tests_pass":
        yield "medium", "The tests that it fixes already failed; none ties it to the request."
    if facts.author == "search":
        yield "medium", "A search found the edit by trial, without reading what the code is for."
    if facts.author == "memory":
        yield "medium", "The patch was made for an earlier run, not for this one."
    if facts.lines_changed > MANY_LINES or facts.files_changed > MANY_FILES:
        size = f"{counted(facts.lines_changed, 'line')} in {counted(facts.files_changed, 'file')}"
        yield "medium", f"The patch is large for a fix: {size}."
