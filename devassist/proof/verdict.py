"""What a check of a patch concluded."""

import dataclasses
from dataclasses import dataclass

from ..events.types import Verified
from ..project.patch import Patch
from ..result import Confidence, Status, SuiteSummary, VerifierOutcome


@dataclass(frozen=True)
class Verdict:
    """The outcome of one check of a patch, with the reason and the patch itself."""

    status: Status
    reason: str
    explanation: str = ""
    """One or two sentences, for the person and the model."""
    evidence: str = ""
    """The failures in full, for the model."""
    patch: Patch = ()
    tests: SuiteSummary | None = None
    is_final: bool = False
    """Another attempt would not help."""
    verifiers: tuple[VerifierOutcome, ...] = ()
    confidence: Confidence | None = None

    @property
    def merit(self) -> tuple[bool, bool, bool, int, bool]:
        """A sort key for attempts, so that the best patch is the one kept."""
        is_useful = self.status in (Status.PARTIAL, Status.UNVERIFIED)
        fixed = len(self.tests.fixed) if self.tests and not self.tests.broken else 0
        return self.is_accepted, self.is_final, is_useful, fixed, bool(self.patch)

    def as_event(self) -> Verified:
        """The event that announces this verdict."""
        return Verified(
            status=self.status,
            reason=self.reason,
            explanation=self.explanation,
            changed=[change.path for change in self.patch],
            tests=self.tests.after if self.tests else None,
            verifiers=list(self.verifiers),
        )

    @property
    def is_accepted(self) -> bool:
        return self.status.is_success

    @property
    def has_passed(self) -> bool:
        """Whether it is accepted, or held only because of which files it touches."""
        return self.is_accepted or self.reason in ("needs_review", "tests_changed")

    def rejected(self, reason: str, explanation: str) -> "Verdict":
        """A copy that is `not_fixed`, and lets the model try again."""
        return dataclasses.replace(
            self, status=Status.NOT_FIXED, reason=reason, explanation=explanation, is_final=False
        )

    def held_for_a_person(self, reason: str, explanation: str, is_final: bool = True) -> "Verdict":
        """A copy that is `unverified`: the patch is kept, and not applied."""
        return dataclasses.replace(
            self,
            status=Status.UNVERIFIED,
            reason=reason,
            explanation=explanation,
            is_final=is_final,
        )
