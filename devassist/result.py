"""How a run ended."""

import dataclasses
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from .guard.verifiers import VerifierOutcome


class Status(StrEnum):
    FIXED = "fixed"
    CLEAN = "clean"
    DONE = "done"
    NOT_FIXED = "not_fixed"
    USAGE_ERROR = "usage_error"
    LIMIT = "limit"
    PROVIDER_ERROR = "provider_error"
    ENVIRONMENT_ERROR = "environment_error"
    PARTIAL = "partial"
    UNVERIFIED = "unverified"
    CONFLICT = "conflict"
    INTERRUPTED = "interrupted"


EXIT_CODES = {
    Status.FIXED: 0,
    Status.CLEAN: 0,
    Status.DONE: 0,
    Status.NOT_FIXED: 1,
    Status.USAGE_ERROR: 2,
    Status.LIMIT: 3,
    Status.PROVIDER_ERROR: 4,
    Status.ENVIRONMENT_ERROR: 5,
    Status.PARTIAL: 6,
    Status.UNVERIFIED: 6,
    Status.CONFLICT: 7,
    Status.INTERRUPTED: 130,
}


@dataclass(frozen=True, kw_only=True)
class Counts:
    passed: int
    failed: int


@dataclass(frozen=True, kw_only=True)
class SuiteSummary:
    before: Counts
    after: Counts
    """With the patch; the same as `before` if no patch was tested."""
    fixed: list[str] = field(default_factory=list)
    still_failing: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    blocked: list[str] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    """The test files that the patch changes or adds."""


@dataclass(frozen=True, kw_only=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    tool_calls: int = 0
    seconds: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Result:
    status: Status
    reason: str
    run: str | None = None
    summary: str
    model: str | None = None
    sandbox: str | None = None
    iterations: int = 0
    changed: list[str] = field(default_factory=list)
    applied: bool = False
    patch: str = ""
    tests: SuiteSummary | None = None
    verifiers: list[VerifierOutcome] = field(default_factory=list)
    usage: Usage = Usage()
    warnings: list[str] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        """The command's. Under `--check`, a fix that was found gives 1."""
        return 1 if self.reason == "fix_found" else EXIT_CODES[self.status]

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return dataclasses.asdict(self) | {"status": self.status.value}
