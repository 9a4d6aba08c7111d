"""What a check of a patch concluded."""

import dataclasses
from dataclasses import dataclass

from ..events.types import Verified
from ..project.patch import Patch
from ..result import Confidence, Status, SuiteSummary, VerifierOutcome


@dataclass(frozen=True)
class Verdict:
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
        """Orders attempts, so that the best patch is the one kept."""
        is_useful = self.status in (Status.PARTIAL, Status.UNVERIFIED)
        fixed = len(self.tests.fixed) if self.tests else 0
        fixed *= not (self.tests and self.tests.broken)
        return self.is_accepted, self.is_final, is_useful, fixed, bool(self.patch)

    def as_event(self) -> Verified:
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
        """Accepted, or held only because of which files it touches."""
        return self.is_accepted or self.reason in ("needs_review", "tests_changed")

    def rejected(self, reason: str, explanation: str) -> "Verdict":
        return dataclasses.replace(
            self, status=Status.NOT_FIXED, reason=reason, explanation=explanation, is_final=False
        )

    def held_for_a_person(self, reason: str, explanation: str, is_final: bool = True) -> "Verdict":
        return dataclasses.replace(
            self,
            status=Status.UNVERIFIED,
            reason=reason,
            explanation=explanation,
            is_final=is_final,
        )
