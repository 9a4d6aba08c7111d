"""The present run in memory's terms: short, and with no key in it."""

import time
from dataclasses import dataclass

from ..environment.run_environment import RunEnvironment
from ..events.bus import Events
from ..project.patch import Patch, unified_diff
from ..proof.baseline import Baseline
from ..proof.checks import Checks
from ..proof.verdict import Verdict
from ..result import Result, Status
from ..runners.outcomes import CaseResult
from ..util.text import clip, one_line, without_keys
from .edits import edits_of, marks_of
from .entries import Attempt, Episode, FileEdit, storable, to_json
from .signature import gist_of, request_key, signature_of

LARGEST_PATCH = 64_000
DIFF_CHARACTERS = 600
MOST_NAMES = 20
MOST_MARKS = 100


@dataclass(frozen=True)
class RunSummary:
    """A view of the present run, from which memory's queries and entries are made."""

    environment: RunEnvironment
    checks: Checks
    events: Events
    run: str
    command: str
    request: str | None
    model: str
    has_a_planner: bool
    """Whether a rung of the ladder is no language model, and so can only guess."""

    @property
    def baseline(self) -> Baseline | None:
        """The run's baseline, if it has taken a usable one. Memory never starts one."""
        return self.checks.baseline if self.checks.baseline and not self.checks.problem() else None

    @property
    def failures(self) -> list[CaseResult]:
        """The failures that the run is to mend."""
        return self.checks.first_required if self.command == "fix" and self.baseline else []

    @property
    def signature(self) -> tuple[str, ...]:
        """The keys by which an episode with the same failure is found."""
        if self.command != "fix":
            return ()
        return signature_of(self.failures, self.request, self.environment.root)

    @property
    def asked(self) -> str:
        """The request's key, or empty if there is no request."""
        return request_key(self.request) if self.request and self.request.strip() else ""

    @property
    def headlines(self) -> tuple[str, ...]:
        return tuple(self.line(f"{case.id}: {gist_of(case)}") for case in self.failures[:5])

    @property
    def query(self) -> str:
        """The text with which to search for related episodes."""
        return "\n".join([self.text(self.request or "", 1000), *self.headlines]).strip()

    def line(self, text: str) -> str:
        """The text as one short line, without API keys."""
        return one_line(without_keys(text, self.events.secrets.values), 300)

    def text(self, text: str, limit: int) -> str:
        """The text without API keys, cut to `limit`.

        Keys go first, or a cut could leave half of one.
        """
        return clip(storable(without_keys(text, self.events.secrets.values)), limit)

    def attempt(self, verdict: Verdict) -> Attempt:
        """The entry for a patch that was rejected."""
        reason = self.line(verdict.explanation or verdict.reason)
        return Attempt(reason, self._diff(verdict.patch), marks_of(verdict.patch)[:MOST_MARKS])

    def episode(self, result: Result, patch: Patch, rejected: tuple[Attempt, ...]) -> Episode:
        """The entry for the run as a whole, once it has ended."""
        baseline = self.baseline
        ran = baseline and baseline.known().results
        files = sorted({case.file for case in self.failures if case.file})
        # A reused patch is judged by the tests alone, which a weak guess passes. The search's
        # may also be held for another reason first.
        is_unproven_search = self.has_a_planner and result.status is not Status.FIXED
        is_a_guess = result.reason == "weak_evidence" or is_unproven_search
        return Episode(
            run=self.run,
            time=int(time.time()),
            command=self.command,
            model=self.model,
            status=result.status.value,
            request=self.text(self.request or "", 1000),
            asked=self.asked,
            summary=self.text(result.summary, 800),
            signature=self.signature,
            failures=self.headlines,
            failing_files=self._names(files),
            test_command=self.line(baseline.suite.command) if baseline and ran else "",
            flaky=self._names(result.tests.flaky if result.tests else []),
            changed=self._names([change.path for change in patch]),
            diff=self._diff(patch),
            edits=self._edits(patch) if self.command == "fix" and not is_a_guess else (),
            may_be_a_guess=False,
            marks=marks_of(patch)[:MOST_MARKS],
            applied=result.applied,
            rejected=rejected,
        )

    def _names(self, names: list[str]) -> tuple[str, ...]:
        return tuple(map(self.line, names[:MOST_NAMES]))

    def _diff(self, patch: Patch) -> str:
        """A short diff with only the changed lines, under their files' names."""
        lines = []
        for change in patch[:MOST_NAMES]:
            diff = unified_diff((change,)).decode("utf-8", "replace")
            body = self.text(diff, LARGEST_PATCH).partition("\n@@")[2].split("\n")
            lines += [f"{change.path}:", *(x.rstrip() for x in body if x.startswith(("+", "-")))]
        return self.text("\n".join(lines), DIFF_CHARACTERS)

    def _edits(self, patch: Patch) -> tuple[FileEdit, ...]:
        """The patch in its reusable form. Empty if it is too large or holds an API key."""
        edits = edits_of(patch)
        stored = "".join(map(to_json, edits))
        is_fit = (
            len(stored) <= LARGEST_PATCH
            and without_keys(stored, self.events.secrets.values) == stored
        )
        return edits if is_fit else ()
