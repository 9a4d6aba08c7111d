"""What sets the three commands apart: what the model is told, and what counts as done."""

from collections.abc import Callable

from ..errors import EnvironmentProblem
from ..events import Events
from ..project.patch import Patch
from ..result import Status, SuiteSummary
from ..tools.run_context import Claim
from ..verify.protection import is_test_of_another_language
from ..verify.python_source import parse
from ..verify.sorting import sort_patch
from ..verify.verdict import Verdict
from ..workbench import Workbench
from . import briefing
from .observation import Observer
from .prompts import prompt


class Goal:
    """`ask`, which is the plainest."""

    command = "ask"
    trusts_the_claim = False
    """Whether files change on the model's word that it has finished."""

    def __init__(
        self, request: str | None, bench: Workbench, events: Events, suspects: Callable[[], str]
    ) -> None:
        self.request, self.bench, self.events, self.suspects = request, bench, events, suspects
        self.system = prompt(self.command)

    def settled_without_a_model(self) -> Verdict | None:
        return None

    def briefing(self) -> str:
        return briefing.compose(self.bench, {"Question": self.request}, about=self.request or "")

    def after_edits(self) -> str:
        return ""

    def check(self, claim: Claim | None) -> Verdict:
        if claim and not claim.gave_up:
            return Verdict(Status.DONE, "answered")
        return Verdict(Status.NOT_FIXED, "gave_up")

    def unchecked_patch(self) -> Patch:
        """What to keep of a run that broke off."""
        return ()

    def untested_summary(self) -> SuiteSummary | None:
        bench = self.bench
        has_tests = bench.has("baseline") and bench.baseline.run.results
        return bench.proof.untested_summary() if has_tests else None


class Fix(Goal):
    command = "fix"

    def settled_without_a_model(self) -> Verdict | None:
        baseline = self.bench.baseline
        if baseline.problem:
            raise baseline.problem
        baseline.warn_of_gaps(self.events.warn)
        if baseline.required or self.request:
            self.bench.sandboxes.warm(self.bench.snapshot)
            return None
        if not baseline.run.with_outcome("passed"):
            raise EnvironmentProblem(
                f"No test passed under `{baseline.suite.command}`. Name the tests with --test CMD, or"
                " give `devassist fix` a request, so that a model can write one.",
                "no_tests",
            )
        excused = baseline.run.with_outcome("failed")
        explanation = "Nothing to fix: " + (
            "no test that counts fails." if excused else "the tests pass."
        )
        return Verdict(Status.CLEAN, "tests_pass", explanation, tests=self.untested_summary())

    def briefing(self) -> str:
        suspects = self.suspects() if self.bench.baseline.required else None
        tests = briefing.tests_section(self.bench.baseline, to_fix=True)
        if self.bench.settings.allow_test_edits:
            tests += "\nThe user allows changes to the tests in this run."
        failures = tests.partition("\n")[2] if self.bench.baseline.required else ""
        return briefing.compose(
            self.bench,
            {"Request": self.request, "Tests": tests, "Suspects": suspects},
            about=f"{self.request or ''}\n{failures}",
        )

    def after_edits(self) -> str:
        return Observer(self.bench, self.events, self.bench.settings.allow_test_edits).report()

    def check(self, claim: Claim | None) -> Verdict:
        return self.bench.proof.of_fix(self.bench.patch(), self.bench.settings.allow_test_edits)

    def unchecked_patch(self) -> Patch:
        if not (patch := self.bench.patch()):
            return ()
        may_change = self.bench.settings.allow_test_edits
        return tuple(sort_patch(patch, self.bench.protection, may_change).whole)


class Task(Goal):
    command = "run"
    trusts_the_claim = True

    def briefing(self) -> str:
        tests = briefing.tests_section(self.bench.baseline, to_fix=False)
        return briefing.compose(
            self.bench, {"Task": self.request, "Tests": tests}, about=self.request or ""
        )

    def after_edits(self) -> str:
        return Observer(self.bench, self.events, tests_may_change=True).report()

    def check(self, claim: Claim | None) -> Verdict:
        patch, tests = self.bench.patch(), self.untested_summary()
        if not claim or claim.gave_up:
            # Unbroken tests do not show that a task was finished.
            return Verdict(Status.NOT_FIXED, "gave_up", patch=patch, tests=tests)
        if not patch:
            return Verdict(Status.DONE, "answered", tests=tests)
        baseline = self.bench.baseline
        for path in (change.path for change in patch if change.after):
            was_sound = path.endswith(".py") and parse(self.bench.snapshot.text(path))
            if was_sound and (error := self.bench.workspace.syntax_error(path)):
                return Verdict(Status.NOT_FIXED, "syntax_error", f"{path}, {error}.", patch=patch)
        untested = Verdict(
            Status.DONE, "no_test_broken", "There were no tests to run.", patch=patch
        )
        if baseline.problem:
            return untested.held_for_a_person("tests_cannot_start", str(baseline.problem))
        baseline.warn_of_gaps(self.events.warn)
        if baseline.run.results:
            return self.bench.proof.of_task(patch)
        if unrun := [p for p in self.bench.snapshot.paths if is_test_of_another_language(p)]:
            advice = f"Tests such as {unrun[0]} were not run; name their command with --test."
            return untested.held_for_a_person("tests_not_run", advice)
        return untested

    def unchecked_patch(self) -> Patch:
        return self.bench.patch()


GOALS: dict[str, type[Goal]] = {goal.command: goal for goal in (Goal, Fix, Task)}
