"""The verdict on a claim: first the goal's own check, then the user's verifiers."""

import dataclasses
from collections.abc import Mapping, Sequence

from ..errors import UsageError
from ..guard.budget import LimitReached
from ..guard.verifiers import Candidate, Verifier, VerifierOutcome, feedback_of, verify
from ..hooks import VerifierKind
from ..result import Status
from ..tools.run_context import RunContext
from ..verify.sensitive import held_if_unsafe
from ..verify.verdict import Verdict
from .goals import Goal
from .state import State


def chosen_verifiers(specs: Sequence[str], kinds: Mapping[str, VerifierKind]) -> list[Verifier]:
    verifiers = []
    for spec in specs:
        name, _, argument = spec.partition(":")
        if (kind := kinds.get(name.strip().lower())) is None:
            raise UsageError(f"--verify: no verifier {name!r}; use one of {', '.join(kinds)}")
        try:
            verifiers.append(kind.create(argument))
        except Exception as error:
            raise UsageError(f"--verify {kind.name}: {error}") from None
    return verifiers


class Judge:
    def __init__(self, goal: Goal, verifiers: Sequence[Verifier], context: RunContext) -> None:
        self._goal, self._verifiers, self._context = goal, verifiers, context

    def verdict(self, state: State) -> Verdict:
        try:
            with self._goal.bench.pace.checking():
                verdict = self._goal.check(state.claim)
                return self._verified(held_if_unsafe(verdict, self._goal.bench.uncarried()), state)
        except LimitReached as limit:
            state.limit = limit.reason
            return Verdict(
                Status.NOT_FIXED,
                limit.reason,
                "There was no time to finish the final check.",
                patch=self._goal.unchecked_patch(),
                tests=self._goal.untested_summary(),
            )

    def _verified(self, verdict: Verdict, state: State) -> Verdict:
        outcomes = []
        passed = verdict.is_accepted or verdict.reason == "needs_review"
        if verdict.tests and (verdict.patch or not passed):
            outcomes.append(VerifierOutcome("tests", passed, "" if passed else verdict.explanation))
        if passed and self._verifiers:
            with self._context.for_one_call() as context:
                changed = [change.path for change in verdict.patch]
                candidate = Candidate(state.claim.text if state.claim else "", changed, context)
                outcomes += verify(self._verifiers, candidate, timeout=context.timeout)
            if feedback := feedback_of(outcomes):
                verdict = Verdict(
                    Status.NOT_FIXED,
                    "verifier_rejected",
                    feedback,
                    "",
                    verdict.patch,
                    verdict.tests,
                )
        return dataclasses.replace(verdict, verifiers=tuple(outcomes))
