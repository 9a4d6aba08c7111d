"""The verifiers of one guarded run, and what they said of its latest output."""

import dataclasses
import json
from typing import Any

from ...events.bus import Events
from ...events.types import Verified, VerifierEnded, VerifierStarted
from ...result import Status, VerifierOutcome
from ..budget import Budget
from ..verifiers import Candidate, Verifier, feedback_of, outcome_of_async, verify
from .rules import Rules

CHECK_SECONDS = 120


class OutputChecks:
    """Runs the verifiers, and keeps the latest output with their outcomes."""

    def __init__(self, rules: Rules, budget: Budget, events: Events) -> None:
        self._rules, self._budget, self._events = rules, budget, events
        self.output: Any = None
        self.outcomes: list[VerifierOutcome] = []

    def keep(self, output: object) -> None:
        """Make this the latest output, as yet unchecked."""
        self.output, self.outcomes = output, []

    def feedback_on(self, output: object, answer: str | None, context: object) -> str | None:
        """Run the verifiers, and return their feedback, or None if they accept."""
        candidate = self._candidate(output, answer, context)
        for verifier in self._rules.verifiers:
            began = self._begin_check(verifier)
            (outcome,) = verify([verifier], candidate, timeout=self._time_for_a_check())
            self._end_check(outcome, began)
        return self._verdict()

    async def feedback_on_async(
        self, output: object, answer: str | None, context: object
    ) -> str | None:
        """`feedback_on`, for a task."""
        candidate = self._candidate(output, answer, context)
        for verifier in self._rules.verifiers:
            began = self._begin_check(verifier)
            outcome = await outcome_of_async(verifier, candidate, self._time_for_a_check())
            self._end_check(outcome, began)
        return self._verdict()

    def _candidate(self, output: object, answer: str | None, context: Any) -> Candidate:
        self.keep(output)
        if answer is None and self._rules.verifiers:
            answer = as_text(output)
        return Candidate(answer or "", context=context, output=output)

    def _time_for_a_check(self) -> float:
        return min(self._budget.seconds_left(), self._rules.tool_timeout or CHECK_SECONDS)

    def _begin_check(self, verifier: Verifier) -> float:
        self._events.emit(VerifierStarted(name=verifier.name))
        return self._budget.seconds

    def _end_check(self, outcome: VerifierOutcome, began: float) -> None:
        seconds = round(self._budget.seconds - began, 3)
        self._events.emit(VerifierEnded(**vars(outcome), seconds=seconds))
        if not outcome.passed:
            self._budget.seconds_left()  # A check that the time cap cut has rejected nothing.
        self.outcomes.append(outcome)

    def _verdict(self) -> str | None:
        feedback = feedback_of(self.outcomes) or None
        status = Status.NOT_FIXED if feedback else Status.DONE
        reason = "verifier_rejected" if feedback else "completed"
        self._events.emit(Verified(status=status, reason=reason))
        return feedback


def as_text(output: object) -> str:
    """An output as verifiers read it: text as it is, and anything else as JSON if it can be."""

    def plain(value: Any) -> object:
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return vars(value)
        return value.model_dump(mode="json") if hasattr(value, "model_dump") else str(value)

    if output is None or isinstance(output, str):
        return output or ""
    try:
        return json.dumps(output, default=plain, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError):
        return str(output)
