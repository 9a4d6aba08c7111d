"""Every test with the patch, and on the original only those that did not pass."""

import dataclasses
import math
import re
import time
from collections.abc import Callable, Collection, Iterable, Sequence

from ..runners.base import Selection
from ..runners.command_files import is_one_runner
from ..runners.outcomes import COMMAND, CaseResult, SuiteRun, command_result
from ..runners.suite import EVERYTHING
from .baseline import QUICK_SECONDS, Baseline
from .comparison import VANISHED, Cases, Comparer, Comparison, under_old_names
from .shared_run import SharedRun
from .trials import Ongoing, Trials, is_cut_off

LABEL = "tests with the patch"
BASELINE_SECONDS = 45  # A short suite's ordered run is worth its core, even beside a shared one.
REST = 4  # After a look at the failures, the next waits this many times as long as that one took.


class WholeSuite:
    """One patch's run of all the tests. It ends at the first breakage."""

    def __init__(self, baseline: Baseline, trials: Trials, comparer: Comparer) -> None:
        self._baseline, self._trials, self._comparer = baseline, trials, comparer
        self._patch, self._suite = comparer.patch, baseline.suite
        if baseline.is_whole:  # A test that the patch makes hang need not be waited for long.
            enough = 60 + 10 * baseline.ordered().seconds
            hang_seconds = min(self._suite.hang_seconds, enough)
            self._suite = dataclasses.replace(self._suite, hang_seconds=hang_seconds)
        self._later: Cases = {}
        """Outcomes that replace the first run's."""
        self._broken_alone: set[str] = set()
        """They pass on the original and fail with the patch, when their files run alone."""

    def run(
        self,
        first: Sequence[str],
        in_order: bool,
        counts: Callable[[CaseResult], bool],
        added: Collection[str] = (),
    ) -> tuple[SuiteRun, Comparison]:
        """Run every test with the patch, and compare the outcomes with the original's.

        `first` holds the files to start with, and `added` the patch's own tests. `counts` tells
        an old failure that must pass.
        """
        run = None if in_order or not self._can_share() else self._shared(first, counts, added)
        after, found = self._compared(run or self._plain())
        while found.not_run and not (found.broken or is_cut_off(after)):
            # A test ended the process, or hung. The rest still have to run.
            rest = self._run_again(found.not_run.values())
            after, now = self._compared(dataclasses.replace(after, timed_out=is_cut_off(rest)))
            is_stuck, found = len(now.not_run) >= len(found.not_run), now
            if is_stuck:
                break
        if found.broken:
            return after, found
        return self._with_cut_tests_settled(after, found, counts)

    def _can_share(self) -> bool:
        baseline = self._baseline
        runner = self._suite.runner_named(baseline.known().runner)
        is_worth_it = self._trials.cores > 1 and not baseline.takes_under(QUICK_SECONDS)
        is_possible = bool(runner and runner.can_share) and is_one_runner(self._suite.command)
        return is_worth_it and is_possible

    def _plain(self) -> SuiteRun:
        """Run the user's command as it is, in one sandbox."""
        trial = self._trials.once(self._suite, self._patch, EVERYTHING)
        # With one run at a time, the tests may hold a real database, and are left to tidy up.
        may_stop = self._trials.cores > 1 and not self._baseline.takes_under(QUICK_SECONDS)
        while not trial.is_over:
            self._trials.wait(LABEL, trial, seconds=2 if may_stop else math.inf)
            if may_stop and self._really_broken(self._in_order(trial.so_far()).broken):
                trial.stop()
                break
        if len(trial.report.listings) > 1:
            self._baseline.wait_for_listing(has_steps=True)
        return trial.so_far()

    def _shared(
        self, first: Sequence[str], counts: Callable[[CaseResult], bool], added: Collection[str]
    ) -> SuiteRun | None:
        """Share the suite among sandboxes; None if the command turns out not to allow that."""
        self._baseline.stop_at_age(BASELINE_SECONDS)
        shared = SharedRun(self._trials, self._suite, self._patch, first, added)
        if self._follow(shared, first):
            shared.stop()
            return self._only_confirmed(shared.so_far())
        if shared.has_several_steps:
            return None
        after = shared.so_far()
        found = self._compare(after)
        # The ordered run on the original may yet show that one of these fails only out of order.
        report = self._baseline.trial.report
        self._baseline.wait(until=lambda: all(map(report.has_result, found.old_failures)))
        self._baseline.reach(self._needing_order(found, first))
        found, ordered = self._compare(after), self._baseline.ordered().results
        unconfirmed = [
            name
            for name, case in found.old_failures.items()
            if counts(case) and (name not in ordered or ordered[name].outcome != "failed")
        ]
        unconfirmed += [*found.broken, *found.new_failing, *found.uncovered]
        unconfirmed += [name for name in found.doubtful if name == COMMAND]
        if unconfirmed and not is_cut_off(after):
            trial = self._trials.start(self._suite, self._patch, until=unconfirmed)
            in_order = self._trials.result("tests that failed when shared, in order", trial)
            if not is_cut_off(in_order):
                return in_order
            self._take(under_old_names(after.results, in_order.results), unconfirmed, after)
            return dataclasses.replace(after, timed_out=not trial.was_stopped)
        self._take({}, unconfirmed, after)
        return after

    def _needing_order(self, found: Comparison, near: Sequence[str]) -> list[str]:
        """The old failures worth an ordered run: near the patch, or failing otherwise with it."""
        known = self._baseline.known().results
        return [
            name
            for name, case in found.old_failures.items()
            if name in known and (case.file in near or _kind(case) != _kind(known[name]))
        ]

    def _take(self, outcomes: Cases, names: Collection[str], after: SuiteRun) -> None:
        """Replace the shared run's word on these tests. With no other, they count as not run."""
        for name in names:
            file = after.results[name].file if name in after.results else ""
            self._later[name] = outcomes.get(name) or CaseResult(name, "unreported", file)

    def _follow(self, shared: Ongoing, near: Sequence[str]) -> bool:
        """Look into each failure as it comes. True as soon as one is the patch's doing."""
        seen: set[str] = set()
        pause = 1.0
        while True:
            self._trials.wait(LABEL, shared, seconds=pause)
            is_over, began = shared.is_over, time.monotonic()
            found = self._compare(shared.so_far())
            self._baseline.go_on(self._needing_order(found, near))
            suspects = found.broken | found.doubtful | found.new_failing
            suspects = {name: case for name, case in suspects.items() if name not in seen}
            # Skips are many and seldom the patch's doing, so they wait for a run that is due anyway.
            if is_over or any(case.outcome != "skipped" for case in suspects.values()):
                seen.update(suspects)
                if self._breaks_by_itself(suspects.values()):
                    return True
            if is_over:
                return False
            pause = max(1.0, REST * (time.monotonic() - began))

    def _breaks_by_itself(self, suspects: Iterable[CaseResult]) -> bool:
        """Run their files alone, on the original and then with the patch."""
        cases = [case for case in suspects if case.file]
        if not cases:
            return False
        label = "failures, again on the original"
        alone = self._trials.result(label, self._baseline.start_part(_around(cases)))
        passing = {*alone.with_outcome("passed")}
        cases = [case for case in cases if case.id in passing or case.covers is not None]
        if not cases:
            return False
        selection = _around(cases)
        trial = self._trials.once(self._suite, self._patch, selection)
        again = self._trials.result("failures, again with the patch", trial)
        broken = self._comparer.compare(alone, again, selection).broken
        if broken := self._really_broken(broken):
            self._later |= broken
            self._broken_alone.update(broken)
        return bool(broken)

    def _only_confirmed(self, after: SuiteRun) -> SuiteRun:
        """Drop the failures of a stopped run that had no second look."""
        found = self._compare(after)
        suspects = found.broken | found.doubtful | found.new_failing | found.uncovered
        self._take({}, suspects.keys() - self._broken_alone, after)
        return after

    def _really_broken(self, broken: Cases) -> Cases:
        failed = [name for name, case in broken.items() if case.outcome == "failed"]
        if len(failed) == len(broken):  # A flake does not skip, or vanish.
            self._baseline.vet(failed)
        return {name: case for name, case in broken.items() if name not in self._baseline.flaky}

    def _compare(self, after: SuiteRun) -> Comparison:
        baseline = self._baseline
        return self._comparer.compare(
            baseline.known(), self._updated(after), flaky=baseline.flaky, blocked=baseline.blocked()
        )

    def _in_order(self, after: SuiteRun) -> Comparison:
        """Compare an ordered run, once the original has been run in order as far as its failures."""
        found, known = self._compare(after), self._baseline.known().results
        names = [name for name in found.broken if name not in self._broken_alone]
        if self._baseline.trial.stops_at == math.inf:  # It is going anyway.
            names += found.old_failures
        if names := [name for name in names if name in known]:
            self._baseline.reach(names)
            return self._compare(after)
        return found

    def _updated(self, after: SuiteRun) -> SuiteRun:
        later = {name: case for name, case in self._later.items() if case.message != VANISHED}
        return dataclasses.replace(after, results=after.results | later)

    def _compared(self, after: SuiteRun) -> tuple[SuiteRun, Comparison]:
        """The comparison, once the original has been asked about each test in doubt."""
        baseline, found = self._baseline, self._in_order(after)
        hides_a_step = after.exit_code and not (
            after.timed_out or is_one_runner(self._suite.command)
        )
        if not found.broken and (found.doubtful or hides_a_step):
            baseline.reach([*found.doubtful, *([COMMAND] if hides_a_step else [])])
            doubtful = [case for case in self._compare(after).doubtful.values() if case.file]
            if doubtful and baseline.can_select:
                self._trials.wait(LABEL, baseline.start_part(_around(doubtful)))
            found = self._compare(after)
        found.broken = self._really_broken(found.broken)
        for name, case in found.doubtful.items():
            if not baseline.is_whole:
                found.not_run[name] = case
            elif case.outcome == "failed" or not self._is_its_own_skip(case):
                found.uncovered[name] = case
        # In `pytest; ./check`, a failure that does not count must not hide the last step's.
        was_green = baseline.is_whole and baseline.ordered().exit_code == 0
        is_explained = found.broken or found.new_failing or found.uncovered or baseline.flaky
        if hides_a_step and was_green and not is_explained:
            found.broken[COMMAND] = command_result(after)
        return self._updated(after), found

    def _is_its_own_skip(self, case: CaseResult) -> bool:
        return not case.origin or self._comparer.is_test_file(case.origin)

    def _run_again(self, cases: Iterable[CaseResult], is_patient: bool = False) -> SuiteRun:
        suite = (
            dataclasses.replace(self._suite, loop_seconds=math.inf) if is_patient else self._suite
        )
        tests = {case.id: case.file for case in cases}
        if not self._baseline.can_select:
            return SuiteRun({}, "", 0, "", 0)
        trial = self._trials.start(suite, self._patch, Selection(files=(), tests=tests))
        run = self._trials.result(LABEL, trial)
        self._later |= {name: case for name, case in run.results.items() if name in tests}
        return run

    def _with_cut_tests_settled(
        self, after: SuiteRun, found: Comparison, counts: Callable[[CaseResult], bool]
    ) -> tuple[SuiteRun, Comparison]:
        """Look again at the tests that were cut short on both sides, which may only be slow."""

        def cut_short(*kinds: str) -> list[CaseResult]:
            return [c for c in found.old_failures.values() if c.cut in kinds and not counts(c)]

        if slow := cut_short("slow_loop"):
            self._run_again(slow, is_patient=True)
            after, found = self._compared(after)
            for case in slow:
                if case.id in found.mended:  # It got more time, which mends nothing.
                    found.mended.remove(case.id)
                elif case.id in found.old_failures:
                    found.not_run[case.id] = found.old_failures.pop(case.id)
        for case in cut_short("timeout"):
            found.not_run[case.id] = found.old_failures.pop(case.id)
        return after, found


def _kind(failure: CaseResult) -> tuple[str, list[str]]:
    """Where it was raised, and as what. The rest of a message may differ in each run."""
    return failure.origin, re.findall(r"^[\w.]+", failure.message)


def _around(cases: Collection[CaseResult]) -> Selection:
    """A failure's whole file, since a test may need those before it. A skip needs nothing."""
    files = sorted(
        {case.file for case in cases if case.outcome != "skipped" or case.id == case.file}
    )
    skips = {case.id: case.file for case in cases if case.file not in files}
    return Selection(files=tuple(files), tests=skips)
