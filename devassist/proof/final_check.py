"""The final check: what the tests prove of a patch, on the original snapshot, in fresh sandboxes."""

import dataclasses
from collections.abc import Collection

from ..project.patch import Patch
from ..result import Counts, Status, SuiteSummary
from ..runners.outcomes import COMMAND, SuiteRun, describe_failures
from ..util.text import counted, some_of
from .baseline import QUICK_SECONDS
from .comparison import Cases
from .evidence import Evidence, Examiner
from .safeguards import safeguarded_fix, safeguarded_task
from .split_patch import PatchParts, split_patch
from .verdict import Verdict

NO_REPRODUCTION = (
    "No test proves the change. That takes a new test or assertion which fails on the original"
    " code, for more than a missing name, and passes with the patch."
)


class Proof:
    """The final check of a patch: it has the tests run, and gives the verdict.

    An `Examiner` gathers the `Evidence`, `_judge` turns that into a `Verdict`, and the safeguards
    may then hold a patch that the tests accept.
    """

    def __init__(self, examiner: Examiner) -> None:
        self._examiner, self._baseline = examiner, examiner.baseline
        self._protection, self._plan = examiner.protection, examiner.plan

    def of_fix(self, patch: Patch, tests_may_change: bool, gave_up: bool = False) -> Verdict:
        """Judge a fix: it must turn the required tests green, and break none.

        Its changes to old tests are kept only if the user consents, or the code needs them.
        """
        split = split_patch(patch, self._protection, tests_may_change)
        parts = split.proposed if tests_may_change else split.kept
        verdict = self._check(parts, gave_up)
        if parts != split.proposed and parts.code and not verdict.is_accepted:
            # The code is not proven without the changes to old tests. It may be with them.
            proposal = self._check(split.proposed, gave_up)
            if proposal.reason in ("tests_changed", "tests_not_finished"):
                verdict = proposal
        if dropped := [change.path for change in patch if change not in verdict.patch]:
            note = (
                f"Changes were dropped: {some_of(dropped)}. Those count as the tests, or their data"
                " or settings. A change to an old test is kept only if the fix needs it."
            )
            verdict = dataclasses.replace(
                verdict, explanation=f"{verdict.explanation} {note}".strip()
            )
        return verdict

    def of_task(self, patch: Patch, request: str, tests_may_change: bool) -> Verdict:
        """Judge a task's patch: it may edit or remove tests, but must not break one that passed."""
        evidence = self._examiner.of_task(patch)
        found = evidence.found
        edited = [change.path for change in patch if self._protection.is_test_file(change.path)]
        if found.broken:
            verdict = _breakage(found.broken)
        elif found.new_failing and len(edited) < len(patch):
            # A renamed test that fails is no new test.
            why = f"Beside its code the patch adds, failing, {_listed(found.new_failing)}."
            verdict = _rejection("new_tests_fail", why, found.new_failing)
            verdict = dataclasses.replace(verdict, status=Status.UNVERIFIED)
        elif found.uncovered:
            why = f"Nothing shows that the original fails in the same way: {some_of(found.uncovered, 3)}."
            verdict = _rejection("tests_fail", why, found.uncovered)
            verdict = dataclasses.replace(verdict, status=Status.UNVERIFIED)
        elif found.not_run:
            verdict = _unfinished(evidence)
        elif not tests_may_change and (hidden := self._examiner.hidden_by_edits(patch, request)):
            why = f"The code breaks {_listed(hidden)}, and the patch changes or removes what shows that."
            verdict = Verdict(Status.UNVERIFIED, "tests_changed", why)
        else:
            notes = [f"Tests edited: {some_of(edited)}."] if edited else []
            if found.new_failing:
                notes.append(f"New tests that fail: {some_of(found.new_failing)}.")
            verdict = Verdict(Status.DONE, "no_test_broken", " ".join(notes))
        code = tuple(change for change in patch if change.path not in edited)
        verdict = self._completed(self._unless_blocked(verdict, code, evidence), patch, evidence)
        return safeguarded_task(verdict, self._examiner, request)

    def of_untested_task(self, verdict: Verdict, request: str) -> Verdict:
        """Put the safeguards to a task in a project that has no tests."""
        return safeguarded_task(verdict, self._examiner, request)

    def of_no_change(self, verdict: Verdict) -> Verdict:
        """Add what is known of the tests to a verdict that has no patch."""
        return self._completed(verdict, (), self._examiner.of_no_change())

    def untested_summary(self) -> SuiteSummary:
        """Sum up the original's tests, for a run whose patch was not checked."""
        return self._summary(self._examiner.of_no_change(), ())

    def _check(self, parts: PatchParts, gave_up: bool) -> Verdict:
        """Judge one version of a fix: by the proving tests, and if they allow, by all."""
        if not parts.code:
            evidence = self._examiner.of_no_change()
            failing = evidence.still_failing
            why = "No code was changed."
            if failing:
                why += f" Still failing: {some_of(failing, 3)}."
            verdict = _rejection("no_change", why, failing)
            return self._completed(verdict, parts.whole, evidence)
        evidence = self._examiner.of_proving_tests(parts, may_wait=not gave_up)
        verdict = self._judge(parts, evidence)
        is_promising = verdict.has_passed or verdict.reason in (
            "tests_not_finished",
            "weak_evidence",
        )
        is_cheap = verdict.reason == "no_reproduction" and self._baseline.takes_under(QUICK_SECONDS)
        if is_promising or is_cheap or evidence.is_whole:
            evidence = self._examiner.of_all_tests(parts, evidence)
            verdict = self._judge(parts, evidence)
        if verdict.is_accepted and (
            unlucky := self._examiner.failing_by_hash_seed(parts, evidence)
        ):
            why = f"The patch relies on a set's order: another hash seed fails {_listed(unlucky)}."
            verdict = _rejection("tests_fail", why, unlucky)
        verdict = safeguarded_fix(verdict, parts, evidence, self._examiner)
        verdict = self._unless_blocked(verdict, parts.code, evidence)
        return self._completed(verdict, parts.whole, evidence)

    def _unless_blocked(self, verdict: Verdict, code: Patch, evidence: Evidence) -> Verdict:
        """Hold the patch if a test that bears on it could end otherwise on the user's machine."""
        if not (verdict.is_accepted or verdict.reason == "no_reproduction"):
            return verdict
        needs = self._examiner.blocked_near(code, evidence)
        if not needs:
            return verdict
        why = (
            f"The patch bears on {_listed(needs)}, which the sandbox cannot judge,"
            f" for want of {next(iter(needs.values()))}."
        )
        return verdict.held_for_a_person("tests_blocked", why, is_final=verdict.is_accepted)

    def _judge(self, parts: PatchParts, evidence: Evidence) -> Verdict:
        """The verdict that this evidence supports. The worst finding comes first."""
        found = evidence.found
        if found.broken and all(case.is_expected_failure for case in found.broken.values()):
            marked = f"{some_of(found.broken)} now passes, but is marked as bound to fail."
            return Verdict(Status.UNVERIFIED, "needs_review", f"{marked} Unmark it.", is_final=True)
        if found.broken:
            return _breakage(found.broken)
        if found.new_failing:
            why = f"The patch adds, without passing, {_listed(found.new_failing)}."
            return _rejection("new_tests_fail", why, found.new_failing)
        if evidence.still_failing:
            return self._judge_failures(parts, evidence)
        if not evidence.fixed:
            if evidence.is_undecided or evidence.needs_order:
                return _unfinished(evidence)
            if evidence.cut_short:
                return Verdict(
                    Status.UNVERIFIED, "weak_evidence", _only_cut(evidence), is_final=True
                )
            return Verdict(Status.UNVERIFIED, "no_reproduction", NO_REPRODUCTION)
        paths = (change.path for change in parts.code if change.before)
        outputs = [p for p in paths if self._protection.is_expected_output(p, evidence.after)]
        changed = [*evidence.changed, *outputs] or parts.revised
        if changed and not parts.has_consent:
            return _changed_tests(changed, evidence)
        if found.not_run or evidence.is_undecided:
            return _unfinished(evidence)
        if not evidence.after.with_outcome("passed"):
            return Verdict(Status.UNVERIFIED, "no_test_passes", "The files load, but no test ran.")
        return Verdict(Status.FIXED, "tests_pass" if evidence.mended else "reproduction_passes")

    def _judge_failures(self, parts: PatchParts, evidence: Evidence) -> Verdict:
        failing = evidence.still_failing
        verdict = _rejection("tests_fail", f"Still failing: {some_of(failing, 3)}.", failing)
        is_unasked = self._plan.has_request and not self._plan.asked_for(failing.values())
        if is_unasked and not evidence.found.uncovered:
            advice = "They failed before too. If they are not the reported bug, add a test that is."
            verdict = dataclasses.replace(verdict, explanation=f"{verdict.explanation} {advice}")
        if evidence.fixed:
            return dataclasses.replace(verdict, status=Status.PARTIAL, reason="some_tests_fail")
        near = self._examiner.files_near(parts.code)
        if is_unasked and all(case.file and case.file not in near for case in failing.values()):
            # Failures far from the patch say nothing of it, either way.
            return Verdict(Status.UNVERIFIED, "no_reproduction", NO_REPRODUCTION)
        return verdict

    def _summary(self, evidence: Evidence, patch: Patch) -> SuiteSummary:
        baseline, found = self._baseline, evidence.found
        before = baseline.known()
        return SuiteSummary(
            before=Counts(**before.counts()),
            after=Counts(**evidence.after.counts()),
            fixed=evidence.fixed,
            still_failing=[*evidence.still_failing, *found.new_failing],
            broken=list(found.broken),
            blocked=list(baseline.blocked() | found.blocked),
            flaky=sorted(baseline.flaky),
            edited=[change.path for change in patch if self._protection.is_test_file(change.path)],
            already_failing=[n for n in found.old_failures if n not in evidence.still_failing],
            not_run=_count_not_run(before, evidence),
        )

    def _completed(self, verdict: Verdict, patch: Patch, evidence: Evidence) -> Verdict:
        """The verdict with its patch, its summary of the tests, and a word on those not run."""
        needs = [
            f"{n} is blocked, for want of {need}." for n, need in evidence.found.blocked.items()
        ]
        tests = self._summary(evidence, patch)
        skipped = self._examiner.obstacles.skipped_for_want(evidence.after)
        needs += [f"Not run, for want of {n}: {some_of(skipped[n], 3)}." for n in skipped]
        tests = dataclasses.replace(tests, not_run=tests.not_run + sum(map(len, skipped.values())))
        explanation = " ".join(filter(None, [verdict.explanation, *needs[:3]]))
        if verdict.reason == "no_reproduction":  # Nothing says that they are the bug.
            old = [*tests.already_failing, *tests.still_failing]
            tests = dataclasses.replace(tests, already_failing=old, still_failing=[])
        return dataclasses.replace(verdict, explanation=explanation, patch=patch, tests=tests)


def _count_not_run(before: SuiteRun, evidence: Evidence) -> int:
    outside = (case for case in before.results.values() if not evidence.selection.holds(case))
    return len(evidence.found.not_run) + sum(1 for _ in outside)


def _listed(cases: Collection[str]) -> str:
    return f"{counted(len(cases), 'test')}: {some_of(cases, 3)}"


def _unfinished(evidence: Evidence) -> Verdict:
    missing = [name for name in evidence.found.not_run if name != COMMAND]
    left = f", and there is no outcome for {_listed(missing)}" if missing else ""
    why = f"No test that ran is broken, but the tests did not finish{left}."
    return Verdict(Status.UNVERIFIED, "tests_not_finished", why, is_final=True)


def _only_cut(evidence: Evidence) -> str:
    return (
        f"Only {some_of(evidence.cut_short, 3)} shows a change, and on the original that was cut"
        " short. It may have been slow, not endless."
    )


def _changed_tests(changed: Collection[str], evidence: Evidence) -> Verdict:
    what = some_of(changed)
    why = f"The fix holds only with a change to your tests ({what}), so read that change."
    if evidence.found.not_run:
        why += f" There was no time for {counted(len(evidence.found.not_run), 'other test')}."
    return Verdict(Status.UNVERIFIED, "tests_changed", why, is_final=True)


def _breakage(broken: Cases) -> Verdict:
    return _rejection("tests_broken", f"The patch breaks {_listed(broken)}.", broken)


def _rejection(reason: str, explanation: str, cases: Cases) -> Verdict:
    described = [
        dataclasses.replace(case, message=f"skipped ({case.message})")
        if case.outcome == "skipped"
        else case
        for case in cases.values()
    ]
    return Verdict(Status.NOT_FIXED, reason, explanation, describe_failures(described, 5000))
