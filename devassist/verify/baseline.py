"""The tests before any change: which must turn green, and which cannot count."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from ..errors import EnvironmentProblem, UsageError
from ..project.snapshot import Snapshot
from ..project.workspace import Workspace
from ..settings.schema import Settings
from ..text import counted, some_of
from .devassist_probe.selection import is_selected
from .flaky import REPEATING, flaky_among
from .obstacles import Obstacles
from .outcomes import CaseResult, SuiteRun
from .suite import Repeats, Suite, doctest_suite, python_test_files


@dataclass(frozen=True)
class Baseline:
    suite: Suite
    run: SuiteRun
    targets: tuple[str, ...]
    blocked: dict[str, str]
    """Each test that fails for want of something, and what that is."""
    flaky: frozenset[str]
    problem: EnvironmentProblem | None
    """Set if the tests could not run at all."""

    @property
    def required(self) -> list[str]:
        excused = self.flaky | self.blocked.keys()
        failed = (name for name in self.run.with_outcome("failed") if name not in excused)
        return [name for name in failed if is_targeted(self.run.results[name], self.targets)]

    def warn_of_gaps(self, warn: Callable[[str], None]) -> None:
        by_need = defaultdict(list)
        for name, need in self.blocked.items():
            by_need[need].append(name)
        for need, names in by_need.items():
            warn(
                f"{counted(len(names), 'blocked test')} ({some_of(names, 3)}), for want of {need}."
            )
        cut = [c for c in self.run.results.values() if c.looped and "--loop-timeout" in c.message]
        if cut:
            warn(
                f"Taken for endless, after {self.suite.loop_seconds:g} s in one loop:"
                f" {some_of([case.id for case in cut], 3)}. If it is only slow, raise --loop-timeout."
            )
        if self.flaky:
            warn(f"Flaky, so they prove nothing: {some_of(sorted(self.flaky))}.")
        is_excused = len(self.run.with_outcome("failed")) > len(self.required)
        if is_excused and re.search(
            r"(pytest|unittest|\.py test)\b.*(&&|;)\s*\S", self.suite.command
        ):
            warn("Failures that do not count hide the test command's later steps from the proof.")
        if self.run.runner == "exit_code" and "pytest" in self.suite.command:
            warn("pytest gave no outcome for each test, so only its exit code counts.")


def is_targeted(case: CaseResult, targets: tuple[str, ...]) -> bool:
    return not targets or any(
        is_selected(target, case.id, case.file)
        or case.hides(CaseResult(target, "failed", target.partition("::")[0]))
        for target in targets
    )


def take_baseline(
    suite: Suite,
    original: Workspace,
    fresh: Callable[[], AbstractContextManager[Workspace]],
    snapshot: Snapshot,
    obstacles: Obstacles,
    settings: Settings,
    on_failures: Callable[[], None],
) -> Baseline:
    repeats = Repeats(REPEATING)
    run = suite.run(original, settings.test_timeout, repeats=repeats)
    if not run.results and (doctests := doctest_suite(suite, snapshot)):
        suite, run = doctests, doctests.run(original, settings.test_timeout)
    failed = [run.results[name] for name in run.with_outcome("failed")]
    targeted = [case for case in failed if is_targeted(case, settings.target)]
    blocked = {case.id: need for case in failed if (need := obstacles.withheld_from(case))}
    problem = _problem(run, targeted, blocked, obstacles, settings)
    problem = problem or _lack_of_pytest(suite, run, snapshot, obstacles)
    flaky: set[str] = set()
    if not problem:
        _check_targets(run, settings.target)
        suspects = [case.id for case in targeted if case.id not in blocked]
        if suspects:
            on_failures()
        flaky = flaky_among(suspects, run, suite, original, fresh, repeats.outcomes)
    return Baseline(suite, run, settings.target, blocked, frozenset(flaky), problem)


def _problem(
    run: SuiteRun,
    targeted: list[CaseResult],
    blocked: dict[str, str],
    obstacles: Obstacles,
    settings: Settings,
) -> EnvironmentProblem | None:
    # With a bug to repair elsewhere, a file that lacks a module is only blocked.
    has_work = any(case.id not in blocked for case in targeted)
    for case in () if has_work else targeted:
        if case.covers is not None and (module := obstacles.missing_dependency(case)):
            return EnvironmentProblem(
                f"The tests cannot start: {case.id} needs the module {module};"
                f" {obstacles.how_to_install}.",
                "missing_dependency",
            )
    if cause := obstacles.why_nothing_can_start(run):
        return EnvironmentProblem(
            f"The tests cannot start: {cause.rstrip('.')}. Check --test and the runner's settings."
            + " A program outside /usr needs --mount." * bool(re.search("not found|No such", cause))
        )
    if run.timed_out and not run.hung:
        return EnvironmentProblem(
            f"The tests did not end in {settings.test_timeout:g} s. Raise --test-timeout, or"
            " run fewer with --test.",
            "tests_timed_out",
        )
    passed = [run.results[name] for name in run.with_outcome("passed")]
    could_run = [c for c in (*passed, *targeted) if is_targeted(c, settings.target)]
    if could_run and all(case.id in blocked for case in could_run):
        need = blocked[could_run[0].id]
        return EnvironmentProblem(f"The tests are blocked, for want of {need}.", "tests_blocked")
    return None


def _lack_of_pytest(
    suite: Suite, run: SuiteRun, snapshot: Snapshot, obstacles: Obstacles
) -> EnvironmentProblem | None:
    """unittest passes over plain test functions without a word."""
    ran = {case.file for case in run.results.values()}
    is_blind = run.runner == "unittest" and not suite.is_custom and not run.with_outcome("failed")
    for path in python_test_files(snapshot) if is_blind else ():
        if path not in ran and re.search(r"(?m)^(async )?def test_", snapshot.text(path)):
            return EnvironmentProblem(
                f"The tests cannot start: {path} needs pytest; {obstacles.how_to_install}.",
                "missing_dependency",
            )
    return None


def _check_targets(run: SuiteRun, targets: tuple[str, ...]) -> None:
    for target in targets:
        if run.runner == "exit_code" and not run.with_outcome("failed"):
            raise UsageError("--target needs pytest, unittest or JUnit XML from the test command")
        if not any(is_targeted(case, (target,)) for case in run.results.values()):
            example = f", such as {next(iter(run.results))}" if run.results else ""
            raise UsageError(f"--target {target} selects no test; give a file or an id{example}")
