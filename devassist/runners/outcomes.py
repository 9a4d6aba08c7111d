"""How a run of the tests ended, test by test."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..util.text import clip, some_of

Outcome = Literal["passed", "failed", "skipped", "unreported"]
COMMAND = "(the test command)"
"""Stands for the command's exit code, where no single test explains it."""
Cut = Literal["", "timeout", "slow_loop", "endless_loop"]
FEWEST_FOLDED = 3
"""So many failures with one cause are shown as one."""


class Reached(NamedTuple):
    """Something that a test's process was seen to reach for."""

    kind: str
    """An absent `variable`, `path`, `program` or `service`; a `host`; a `process`; a file `read`;
    a folder's `listing`; or a look through the whole `environment`."""
    name: str
    file: str
    line: int
    """Those two are the project's nearest line."""
    is_direct: bool
    """No installed library came between."""


@dataclass(frozen=True)
class CaseResult:
    """How one test ended. One that was listed and never ran is `unreported`."""

    id: str
    outcome: Outcome
    file: str = ""
    message: str = ""
    detail: str = ""
    origin: str = ""
    """The project's file that raised the failure or the skip."""
    covers: str | None = None
    """Set where collecting failed: the file, folder or module whose tests stayed unknown."""
    cut: Cut = ""
    """Why the harness ended it. Only an `endless_loop` is certain never to have finished."""
    is_expected_failure: bool = False
    """It is marked as bound to fail. It counts as skipped if it did, and may fail if it did not."""
    reached: tuple[Reached, ...] | None = field(default=None, compare=False, repr=False)
    """While it ran, if it did not pass. None if the runner does not watch."""
    reached_before: tuple[Reached, ...] = field(default=(), compare=False, repr=False)
    """By imports and by the tests before it."""
    failed_parts: frozenset[tuple[int, str]] = frozenset()
    """Where it failed: in which of the command's runs of it, and the subtest if it was in one."""
    subtests: int = field(default=0, compare=False, repr=False)
    """How many of its subtests ran."""

    def fails_in_more_parts_than(self, other: "CaseResult") -> bool:
        """Whether it fails in a step or a subtest in which the other did not.

        A test that fails outside its subtests may not have reached them.
        """
        steps = {step for step, _ in other.failed_parts}
        return bool(steps) and any(
            step not in steps or (subtest and (step, "") not in other.failed_parts)
            for step, subtest in self.failed_parts - other.failed_parts
        )

    def hides(self, other: "CaseResult") -> bool:
        """Whether the other test lies in what failed to load."""
        if self.covers is None:
            return False
        in_path = f"{other.file}/".startswith(f"{self.covers}/")
        return not self.covers or in_path or f".{self.covers}." in f".{other.id}"

    @property
    def looped(self) -> bool:
        """It was ended in a loop that seemed endless."""
        return self.cut in ("slow_loop", "endless_loop")

    @property
    def may_be_slow(self) -> bool:
        """It failed only in that the harness ended it, with no certainty that it was endless."""
        return self.cut in ("slow_loop", "timeout")

    @property
    def headline(self) -> str:
        """The failure in one line."""
        lines = self.message.strip().splitlines() or [self.outcome]
        return clip(lines[0 if self.covers is None else -1], 200).replace("\n", " ")

    @property
    def cause(self) -> tuple[str, str]:
        """Where and how it failed, in a form that failures with one cause share.

        Two tests may fail an assertion in the same words for different reasons, so that counts
        only among the rows of one test.
        """
        words = self.message if self.covers is None else self.headline
        words = re.sub(r"\b0x[0-9a-f]{6,}", "", words).strip()
        if not (self.origin and words):
            return (self.detail, words) if self.detail else (self.id, "")
        is_raised = self.origin != self.file or re.match(r"[\w.]*(Error|Exception)\b", words)
        if is_raised and not re.search(r"(?i)assert|\bexpect\(", self.headline):
            return self.origin, words
        return self.id.partition("[")[0], words


@dataclass(frozen=True)
class SuiteRun:
    """One run of the test command, or as much of it as is known."""

    results: dict[str, CaseResult]
    runner: str
    """The name of the runner that gave the outcomes."""
    exit_code: int
    output: str
    seconds: float
    timed_out: bool = False
    """It did not come to its own end: its time ran out, it was stopped, or it is still going."""
    hung: bool = False
    """It timed out with most of its time spent on one test, so the suite is not merely slow."""
    support_files: set[str] = field(default_factory=set)
    """The runner's settings and plugins, as it reported them."""
    collected: set[str] = field(default_factory=set)
    """The files and modules that loaded without error, whether or not they hold a test."""
    repeats: list[dict[str, str]] = field(default_factory=list)
    """The outcomes of its failed tests when the runner ran them again, if it was asked to."""
    reads: set[tuple[str, str]] = field(default_factory=set)
    """The project's files that were read, each with the project's file that opened it."""

    def with_outcome(self, outcome: Outcome) -> list[str]:
        return [name for name, result in self.results.items() if result.outcome == outcome]

    def counts(self) -> dict[str, int]:
        """How many tests passed, failed and were skipped."""
        count = Counter(result.outcome for result in self.results.values())
        return {outcome: count[outcome] for outcome in ("passed", "failed", "skipped")}

    def describe(self, limit: int = 6000, ignoring: Collection[str] = ()) -> str:
        """The counts and the failures, for a model."""
        if not self.results:
            return f"No test ran.\n{clip(self.output, 1500)}".strip()
        count = Counter(result.outcome for result in self.results.values())
        totals = ", ".join(f"{number} {outcome}" for outcome, number in sorted(count.items()))
        totals = totals.replace("unreported", "not run")
        failed = (self.results[n] for n in self.with_outcome("failed") if n not in ignoring)
        failures = describe_failures(failed, limit)
        if self.timed_out:
            totals += " (timed out)"
        return f"{totals}\n{failures}".strip()


def describe_failures(failures: Iterable[CaseResult], limit: int) -> str:
    """The first few in full, the next by their headline, and the rest by name.

    Of many with one cause only the first is shown, which leaves the room to other causes.
    """
    parts: list[str] = []
    unnamed: list[str] = []
    for number, (result, *alike) in enumerate(_by_cause(failures)):
        used = sum(map(len, parts))
        if number < 3 and used < limit // 2 and result.detail:
            parts.append(f"FAILED {result.id}\n{clip(result.detail.strip(), limit // 3)}\n")
        elif used < limit * 0.85:
            parts.append(f"FAILED {clip(result.id, 200)}: {result.headline}")
        else:
            unnamed += [each.id[:100] for each in (result, *alike)]
            continue
        if alike:
            names = some_of([each.id[:100] for each in alike], 5)
            parts.append(f"{len(alike)} more fail in the same way: {names}\n")
    if unnamed:
        parts.append(f"Also failed: {some_of(unnamed, 3)}")
    return "\n".join(parts).strip()


def _by_cause(failures: Iterable[CaseResult]) -> list[list[CaseResult]]:
    """The failures in their order, with those of a common cause gathered behind its first."""
    causes = [(result.cause, result) for result in failures]
    counts = Counter(cause for cause, _ in causes)
    groups: dict[object, list[CaseResult]] = {}
    for cause, result in causes:
        groups.setdefault(cause if counts[cause] >= FEWEST_FOLDED else result.id, []).append(result)
    return list(groups.values())


def command_result(run: SuiteRun) -> CaseResult:
    """The whole command as one test."""
    if run.exit_code == 0:
        return CaseResult(COMMAND, "passed")
    message, detail = f"exit code {run.exit_code}", clip(run.output, 12000)
    covers = COMMAND if run.results else ""  # Beside tests that ran, it hides none.
    return CaseResult(COMMAND, "failed", "", message, detail, covers=covers)
