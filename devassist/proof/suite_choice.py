"""Choosing the test command by trying it, and telling when it cannot serve."""

import re
from collections.abc import Callable, Sequence

from ..project.snapshot import Snapshot
from ..runners.command_files import is_one_runner
from ..runners.detection import in_languages, reach_of
from ..runners.outcomes import COMMAND, CaseResult, SuiteRun
from ..runners.selection import is_selected
from ..runners.suite import Suite, joined
from ..util.errors import EnvironmentProblem, ToolError, UsageError
from ..util.text import clip, counted
from .baseline import Baseline
from .blocked_tests import Obstacles
from .required_tests import Plan

DESELECTS = re.compile(
    r"\s(-[kcop]|--(deselect|ignore|exclude|tag|lf|last-failed|override-ini))"
    r"|pytest\b.*\s-m|::|PYTEST_"
)


def finds_the_tests(run: SuiteRun, test_files: Sequence[str]) -> bool:
    """Whether the run lists tests from at least half of the test files."""
    tests = (case for case in run.results.values() if case.covers is None)
    return any(tests) and reach_of(run, test_files).is_broad


def best_suite(
    first: tuple[Suite, SuiteRun],
    others: Sequence[Suite],
    listing_of: Callable[[Suite], SuiteRun],
    obstacles: Obstacles,
    test_files: Sequence[str],
) -> Suite:
    """Pick the first command that lists most test files, or else the one that comes closest."""
    tried = [first]
    for suite in others:
        if finds_the_tests(tried[-1][1], test_files):
            break
        tried.append((suite, listing_of(suite)))

    def merit(pair: tuple[Suite, SuiteRun]) -> tuple[int, bool]:
        suite, run = pair
        # An error in loading is the project's own only under a command that the project declares.
        has_tests = any(suite.source or case.covers is None for case in run.results.values())
        starts = has_tests and not obstacles.why_nothing_can_start(run)
        return reach_of(run, test_files).listed, starts or (suite is first[0] and bool(run.results))

    return max(tried, key=merit)[0]


def suite_of_all_languages(
    choices: Sequence[Sequence[Suite]],
    listing_of: Callable[[Suite], SuiteRun],
    obstacles: Obstacles,
    test_files: Sequence[str],
) -> tuple[Suite, dict[str, str]]:
    """Join the best suite of each language, and say why any language's tests cannot start.

    If those of the main language, which is first, cannot, that is the run's problem.
    """
    steps: list[Suite] = []
    left_out = {}
    for first, *others in choices:
        files = in_languages(test_files, first.languages)
        best = best_suite((first, listing_of(first)), others, listing_of, obstacles, files)
        if not (cause := obstacles.why_nothing_can_start(listing_of(best))):
            steps.append(best)
        elif steps:
            left_out[best.language] = f"`{best.command}` cannot start: {cause.rstrip('.')}"
        else:
            return best, {}
    return joined(steps), left_out


def check_proposal(command: str, listing_of: Callable[[], SuiteRun], files: Sequence[str]) -> None:
    """Raise `ToolError` unless a model's command really runs the project's tests."""
    if not is_one_runner(command) or DESELECTS.search(command) or any(f in command for f in files):
        raise ToolError("give one command that starts the runner on all the tests, with no filter")
    run = listing_of()
    if COMMAND in run.results or not finds_the_tests(run, files):
        reach = reach_of(run, files)
        raise ToolError(
            f"on the original project that command finds tests in {reach.listed} of"
            f" {counted(reach.total, 'test file')}, so it is not used:\n{clip(run.output, 1500)}"
        )


def problem_with(
    baseline: Baseline, plan: Plan, obstacles: Obstacles, snapshot: Snapshot, files: Sequence[str]
) -> EnvironmentProblem | None:
    """Why the tests cannot run at all, once that is certain."""
    if not baseline.is_whole:
        return None
    run, blocked = baseline.ordered(), baseline.blocked()

    def with_outcome(outcome: str) -> list[CaseResult]:
        return [c for c in run.results.values() if c.outcome == outcome and plan.is_targeted(c)]

    failed, passed = with_outcome("failed"), with_outcome("passed")
    # With a bug to repair elsewhere, or a reported one, a file that lacks a module is only blocked.
    has_work = any(case.id not in blocked for case in failed) or (plan.has_request and passed)
    if not has_work:
        for case in failed:
            if case.covers is not None and (module := obstacles.missing_dependency(case)):
                return _lack_of(f"{case.id} needs the module {module}", case.file, obstacles)
    if cause := obstacles.why_nothing_can_start(run):
        advice = "Check --test and the runner's settings."
        if re.search("not found|No such", cause):
            advice += " A program that is no part of a known toolchain needs --mount."
        return EnvironmentProblem(f"The tests cannot start: {cause.rstrip('.')}. {advice}")
    if failed and not passed and all(case.id in blocked for case in failed):
        need = blocked[failed[0].id]
        return EnvironmentProblem(f"The tests are blocked, for want of {need}.", "tests_blocked")
    if run.runner == "unittest" and not baseline.suite.source and not run.with_outcome("failed"):
        # unittest passes over plain test functions without a word.
        for path in reach_of(run, files).missed:
            is_usual = re.search(r"^[^/]*$|^src/|(^|/)tests?/", path)
            if is_usual and re.search(r"(?m)^(async )?def test_", snapshot.text(path)):
                return _lack_of(f"{path} needs pytest", path, obstacles)
    return None


def _lack_of(what: str, file: str, obstacles: Obstacles) -> EnvironmentProblem:
    message = f"The tests cannot start: {what}; {obstacles.how_to_install(file)}."
    return EnvironmentProblem(message, "missing_dependency")


def check_targets(run: SuiteRun, targets: tuple[str, ...]) -> None:
    """Raise `UsageError` for a `--target` that selects no test."""
    for target in targets:
        if run.runner == "exit_code" and not run.with_outcome("failed"):
            raise UsageError("--target needs pytest, unittest or JUnit XML from the test command")
        if not any(is_selected(target, case) for case in run.results.values()):
            example = f", such as {next(iter(run.results))}" if run.results else ""
            raise UsageError(f"--target {target} selects no test; give a file or an id{example}")
