"""What the model is told after a turn that edits, without having to ask."""

import posixpath

from ..events import Events
from ..project.patch import Patch
from ..text import some_of
from ..verify.lint import new_lint_errors
from ..verify.python_source import imports
from ..verify.sorting import sort_patch
from ..workbench import Workbench

QUICK_SUITE_SECONDS = 10
REPORT_CHARACTERS = 3500


class Observer:
    def __init__(self, bench: Workbench, events: Events, tests_may_change: bool) -> None:
        self._bench, self._events, self._tests_may_change = bench, events, tests_may_change

    def report(self) -> str:
        patch = self._bench.patch()
        parts = [self._tests(patch)]
        if errors := new_lint_errors(patch):
            parts.append("New ruff errors:\n" + "\n".join(errors[:10]))
        if dropped := sort_patch(patch, self._bench.protection, self._tests_may_change).dropped:
            parts.append(
                f"The final check will drop your changes to the tests in {some_of(dropped)}"
                " (their data and settings count too). You may only add tests."
            )
        return "\n\n".join(filter(None, parts))

    def _tests(self, patch: Patch) -> str:
        bench, baseline = self._bench, self._bench.baseline
        edited_tests = [c.path for c in patch if bench.protection.is_test_file(c.path)]
        if baseline.problem or not (baseline.run.results or edited_tests):
            return ""
        is_quick = baseline.run.seconds < QUICK_SUITE_SECONDS
        only = None if is_quick else [*baseline.required, *edited_tests, *self._related(patch)]
        looping = any(case.looped for case in baseline.run.results.values())
        needed = baseline.run.seconds + looping * bench.settings.loop_timeout
        timeout = min(bench.settings.test_timeout, 20 + 5 * needed)
        run = bench.suite.run(bench.workspace, timeout, only=only)
        self._events.emit("tests_run", **run.counts())
        excused = {*baseline.run.with_outcome("failed")} - {*baseline.required}
        broken = sorted({*run.with_outcome("failed")} & {*baseline.run.with_outcome("passed")})
        title = "Tests" if is_quick else "The failing and related tests"
        lines = [f"{title} after your edits: {run.describe(REPORT_CHARACTERS, ignoring=excused)}"]
        return "\n".join(
            lines + [f"These passed before your edits: {some_of(broken)}."] * bool(broken)
        )

    def _related(self, patch: Patch) -> set[str]:
        """The test files that import a changed module, or are named after one."""
        changed = (change.path.removesuffix("/__init__.py") for change in patch)
        names = {posixpath.basename(path).partition(".")[0] for path in changed}
        files = {case.file for case in self._bench.baseline.run.results.values()}

        def mentions(file: str) -> set[str]:
            modules = imports(self._bench.snapshot.text(file))
            stem = posixpath.basename(file).partition(".")[0]
            return {m.rpartition(".")[2] for m in modules} | {stem, stem.removeprefix("test_")}

        return {file for file in files if file and names & mentions(file)}
