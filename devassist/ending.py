"""From where the loop stopped, or what stopped it, to a status and a summary."""

from dataclasses import dataclass

from .errors import Conflict, EnvironmentProblem, UsageError
from .guard.budget import LimitReached
from .guard.verifiers import VerifierOutcome
from .loop.goals import Goal
from .loop.machine import MAX_REJECTIONS
from .loop.state import State
from .models.protocol import ProviderError
from .project.patch import Patch
from .result import Status, SuiteSummary
from .settings.schema import flag_of

UNTIED = "No test ties the patch to the request: the proof is that the failing tests now pass."


@dataclass(frozen=True)
class Ending:
    status: Status
    reason: str
    summary: str
    patch: Patch = ()
    tests: SuiteSummary | None = None
    verifiers: tuple[VerifierOutcome, ...] = ()
    applied: bool = False


def ending_of(state: State, goal: Goal) -> Ending:
    verdict, claim = state.best, state.claim
    assert verdict
    status, reason = verdict.status, verdict.reason
    paragraphs = [claim.text if claim else "", verdict.explanation]
    if verdict.is_accepted or verdict.is_final:
        if status is Status.FIXED and not (claim and not claim.gave_up):
            paragraphs[0] = "The model did not call its work finished, but the patch is proven."
        if status is Status.FIXED and goal.request and verdict.tests and not verdict.tests.edited:
            paragraphs.append(UNTIED)
    elif state.limit and not (claim and claim.gave_up):
        status, reason = Status.LIMIT, state.limit
        paragraphs[0] = _stopped_by(reason)
    elif claim and claim.gave_up:
        reason = "gave_up" if status is Status.NOT_FIXED else reason
    else:
        reason = "claims_rejected" if status is Status.NOT_FIXED else reason
        paragraphs[0] = f"The model said {MAX_REJECTIONS} times that it was done, without proof."
    summary = "\n\n".join(filter(None, map(str.strip, paragraphs)))
    return Ending(status, reason, summary, verdict.patch, verdict.tests, verdict.verifiers)


def _stopped_by(limit: str) -> str:
    if limit == "loop_detected":
        return "Stopped: the model kept repeating itself."
    return f"Stopped: going on could have passed {flag_of(limit)}."


def ending_of_failure(error: BaseException) -> tuple[Status, str, str]:
    match error:
        case UsageError():
            return Status.USAGE_ERROR, "usage_error", str(error)
        case EnvironmentProblem():
            return Status.ENVIRONMENT_ERROR, error.reason, str(error)
        case ProviderError():
            return Status.PROVIDER_ERROR, "provider_error", f"The model failed: {error}"
        case LimitReached():
            return Status.LIMIT, error.reason, _stopped_by(error.reason)
        case Conflict():
            return Status.CONFLICT, "conflict", f"Nothing was applied: {error}."
        case KeyboardInterrupt():
            return Status.INTERRUPTED, "interrupted", "Interrupted. The project is unchanged."
    return Status.ENVIRONMENT_ERROR, "sandbox_failed", f"The run broke off: {error}."
