"""What the model is told after it edits, without having to ask."""

from ..environment.run_environment import RunEnvironment
from ..events.bus import Events
from ..events.types import SuiteRan
from ..project.patch import Patch
from ..proof.baseline import QUICK_SECONDS
from ..proof.checks import Checks
from ..proof.gate_verdicts import describe
from ..proof.gates import Gates
from ..proof.lint import new_lint_errors
from ..proof.split_patch import split_patch
from ..runners.base import Selection
from ..runners.selection import nearest_files
from ..runners.suite import EVERYTHING
from ..util.text import some_of

REPORT_CHARACTERS = 3500
MOST_NEAR_FILES = 3
RELATED_SECONDS = 90  # Past this the model is better off with the results so far.


class Observer:
    """Runs the tests and the gates after a model's edits, and puts the results into words."""

    def __init__(
        self, environment: RunEnvironment, checks: Checks, gates: Gates, events: Events
    ) -> None:
        self._gates = gates
        self._environment, self._checks, self._events = environment, checks, events
        self._warned_of: set[str] = set()

    def report(self, is_a_repair: bool) -> str:
        """What the tests and the gates say after a turn that edits."""
        patch = self._environment.patch()
        self._gates.start(patch, only_quick=True)
        parts = [self._tests(patch)]
        findings = self._gates.findings(patch, only_quick=True)
        to_mend = self._gates.asked_for(self._gates.red(0)) if is_a_repair else []
        for each in findings:
            if each.is_worse or (each.gate in to_mend and each.after.outcome == "failed"):
                parts.append(describe(each))
            elif each.is_mended:
                parts.append(f"{each.gate} now passes.")
        has_ruff = "ruff" in {*(each.gate.name for each in findings), *self._gates.settings.tools}
        if not has_ruff and (errors := new_lint_errors(patch)):
            parts.append("New ruff errors:\n" + "\n".join(errors[:10]))
        return "\n\n".join(filter(None, parts))

    def on_protected_edits(self) -> str:
        """Say what will become of changes to old tests and protected files, once for each file."""
        patch = self._environment.patch()
        proposed = split_patch(patch, self._checks.protection()).proposed
        locked = [change.path for change in patch if change not in proposed.whole]
        locked += [path for path in self._gates.settings.changed_by(patch) if path not in locked]
        notes = []
        if paths := [path for path in locked if path not in self._warned_of]:
            notes.append(
                f"Your change to {some_of(paths)} will be dropped: it steers the tests or a gate, or"
                " the user protects it."
            )
        if paths := [path for path in proposed.revised if path not in self._warned_of]:
            notes.append(
                f"You changed old tests in {some_of(paths)}. That is dropped unless the fix needs it"
                " and the new version fails on the original code; then the patch waits for the user."
            )
        self._warned_of = {*locked, *proposed.revised}
        return " ".join(notes)

    def _tests(self, patch: Patch) -> str:
        """Run the suite, or only the related tests of a slow one, and describe the run."""
        environment, checks = self._environment, self._checks
        baseline = checks.start()
        edited = [c.path for c in patch if checks.protection().is_test_file(c.path)]
        known = baseline.known()
        if checks.problem() or (baseline.is_whole and not known.results and not edited):
            return ""
        if baseline.takes_under(QUICK_SECONDS):
            looping = any(case.looped for case in known.results.values())
            seconds = 20 + 5 * (known.seconds + looping * environment.settings.loop_timeout)
            title, selection = "Tests", EVERYTHING
        elif baseline.can_select:
            near = nearest_files((c.path for c in patch), environment.snapshot, checks.test_files)
            asked = checks.plan.asked_for(baseline.failures()) or checks.required()[:20]
            files = tuple({*edited, *near[:MOST_NEAR_FILES]})
            selection = Selection(files=files, tests={case.id: case.file for case in asked})
            title, seconds = "The failing and related tests", RELATED_SECONDS
        else:
            title, selection, seconds = "Tests", EVERYTHING, environment.settings.command_seconds
        timeout = min(seconds, environment.settings.command_seconds)
        run = checks.run_in(environment.workspace, baseline.suite, timeout, selection)
        self._events.emit(SuiteRan(**run.counts(), not_run=len(run.with_outcome("unreported"))))
        known = baseline.known()
        excused = {*known.with_outcome("failed")} - {case.id for case in checks.required()}
        lines = [f"{title} after your edits: {run.describe(REPORT_CHARACTERS, ignoring=excused)}"]
        if broken := sorted({*run.with_outcome("failed")} & {*known.with_outcome("passed")}):
            lines.append(f"These passed before your edits: {some_of(broken)}.")
        return "\n".join(lines)
