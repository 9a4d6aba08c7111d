"""What is known of the tests on the unchanged project. It grows as the proof needs more."""

import dataclasses
import math
import time
from collections.abc import Callable, Collection

from ..environment.workspace import Workspace
from ..runners.base import Selection
from ..runners.command_files import is_one_runner
from ..runners.outcomes import COMMAND, CaseResult, SuiteRun
from ..runners.report import without_hidden
from ..runners.suite import EVERYTHING, Suite
from .blocked_tests import Obstacles
from .comparison import under_old_names
from .flaky import REPEAT_FAILURES, flaky_among
from .trials import Trial, Trials, is_cut_off

QUICK_SECONDS = 10
LISTING = Selection(list_only=True)
LABEL = "tests on the original"


class Baseline:
    """The tests' outcomes on the unchanged project, gathered in the background.

    A plain, ordered run goes on, with a listing and runs of single files beside it. Where they
    disagree, the ordered run is right: it is the one that the user would make.
    """

    def __init__(
        self,
        suite: Suite,
        trials: Trials,
        obstacles: Obstacles,
        workspace: Workspace | None = None,
    ) -> None:
        self.suite, self._trials, self._obstacles = suite, trials, obstacles
        self.flaky: set[str] = set()
        self.trial = trials.start(suite, extras=REPEAT_FAILURES, workspace=workspace)
        self._began = time.monotonic()
        self._earlier: list[SuiteRun] = []
        """Ordered runs that were stopped."""
        self._listing: Trial | None = None
        self._has_steps = not is_one_runner(suite.command)
        self._parts: dict[Trial, Selection] = {}
        self._needs: dict[CaseResult, str | None] = {}
        self._known: tuple[object, SuiteRun] | None = None
        self._vetted: set[str] = set()

    @property
    def is_whole(self) -> bool:
        """Whether the ordered run has come to its own end, or to a test that hangs."""
        return self.trial.is_over and not is_cut_off(self.trial.so_far())

    @property
    def has_crashed(self) -> bool:
        """Whether one test ended the ordered run, or hung it, before the others had their turn."""
        return self.is_whole and bool(self.trial.so_far().with_outcome("unreported"))

    def takes_under(self, seconds: float) -> bool:
        return self.is_whole and self.trial.so_far().seconds < seconds

    @property
    def can_select(self) -> bool:
        """Whether the runner can run chosen tests alone."""
        runner = self.suite.runner_named(self.known().runner)
        return bool(runner and runner.can_select)

    def ordered(self) -> SuiteRun:
        """The outcomes of the ordered runs, as far as any has got."""
        runs = [self.trial.so_far(), *self._earlier]
        return runs[0] if self.is_whole else _merged(runs)

    def known(self) -> SuiteRun:
        """All the outcomes that are known now. It never waits."""
        others = [*self._parts, *filter(None, [self._listing])]
        state = [
            (t, t.is_over, t.report.done, t.report.total, t.report.runner)
            for t in (self.trial, *others)
        ]
        if not self._known or self._known[0] != state:
            self._known = state, _merged([self.ordered(), *(trial.so_far() for trial in others)])
        return self._known[1]

    def blocked(self) -> dict[str, str]:
        """Each test that fails for want of something, and what that is."""
        failed = [case for case in self.known().results.values() if case.outcome == "failed"]
        for case in failed:
            if case not in self._needs:
                self._needs[case] = self._obstacles.withheld_from(case)
        return {case.id: need for case in failed if (need := self._needs[case])}

    def failures(self) -> list[CaseResult]:
        """The known failures that are neither blocked nor flaky."""
        known, excused = self.known(), self.flaky | self.blocked().keys()
        return [known.results[name] for name in known.with_outcome("failed") if name not in excused]

    def wait(self, until: Callable[[], object] = lambda: False, seconds: float = math.inf) -> None:
        self._trials.wait(LABEL, self.trial, until=until, seconds=seconds)

    def wait_for_listing(self, has_steps: bool = False) -> None:
        """Wait until every test's id and file is known, which takes a whole run only if it must.

        `has_steps` says that the command starts several runners, although it looks like one.
        """
        self._has_steps |= has_steps
        report = self.trial.report
        self.wait(until=lambda: report.runner if self._has_steps else report.listings)
        if listing := self.start_listing():
            self._trials.wait("listing the tests", listing, until=lambda: self.is_whole)

    def start_listing(self) -> Trial | None:
        """Start a run that only lists the tests; None if the ordered run must serve for that."""
        is_listed = self.trial.report.listings or not self.trial.is_over
        if self.is_whole or not self.can_select or (is_listed and not self._has_steps):
            return None
        self._listing = self._trials.once(self.suite, (), LISTING)
        return self._listing

    def reach(self, tests: Collection[str] = (COMMAND,)) -> None:
        """Have an ordered run get as far as these tests. By default, to its end."""

        def is_reached() -> bool:
            return all(map(self.trial.report.has_result, tests))

        if self.is_whole or has_outcomes(self.ordered(), tests):
            return
        for _ in range(2):  # It may have been on the point of stopping.
            self.go_on(tests)
            self.wait(until=is_reached)

    def go_on(self, tests: Collection[str]) -> None:
        """Keep an ordered run going toward these tests, without waiting for it."""
        if self.is_whole or has_outcomes(self.ordered(), tests):
            return
        self.trial.stops_at = math.inf
        if self.trial.is_over and self.trial.was_stopped:
            self._earlier.append(self.trial.so_far())
            self.trial = self._trials.start(self.suite)

    def stop_at_age(self, seconds: float) -> None:
        self.trial.stops_at = self._began + seconds

    def start_part(self, selection: Selection) -> Trial:
        """Run some of the tests by themselves. What they show joins what is known."""
        if selection.is_everything:
            self.reach()
            return self.trial
        trial = self._trials.once(self.suite, (), selection, REPEAT_FAILURES)
        self._parts[trial] = selection
        return trial

    def vet(self, tests: Collection[str]) -> None:
        """Repeat those of the tests that have not been, and note the flaky ones."""
        sources = [(trial.so_far(), part) for trial, part in self._parts.items()]
        # A failure may need the order. A pass is cheaper to repeat in a part.
        for outcome, runs in (
            ("failed", [(self.ordered(), EVERYTHING), *sources]),
            ("passed", [*sources, (self.ordered(), EVERYTHING)]),
        ):
            for run, selection in runs:
                cases = (run.results.get(name) for name in tests if name not in self._vetted)
                names = [case.id for case in cases if case and case.outcome == outcome]
                self._vetted.update(names)
                self.flaky |= flaky_among(names, run, self._trials, self.suite, (), selection)


def has_outcomes(run: SuiteRun, tests: Collection[str]) -> bool:
    return all(name in run.results and run.results[name].outcome != "unreported" for name in tests)


def _merged(runs: list[SuiteRun]) -> SuiteRun:
    """The first run, with its gaps filled from the others."""
    first, *others = runs
    if not others:
        return first
    results = dict(first.results)
    for run in others:
        for name, case in under_old_names(results, run.results).items():
            if name not in results or results[name].outcome == "unreported":
                results[name] = case
    return dataclasses.replace(
        first,
        results=without_hidden(results),
        runner=next((run.runner for run in runs if run.runner), ""),
        support_files=set().union(*(run.support_files for run in runs)),
        reads=set().union(*(run.reads for run in runs)),
        collected=set().union(*(run.collected for run in runs)),
    )
