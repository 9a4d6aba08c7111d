"""How a guarded run ended."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ...result import VerifierOutcome

Output = TypeVar("Output", covariant=True)


@dataclass(frozen=True, kw_only=True)
class GuardUsage:
    """What a guarded run has used."""

    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    """The dollars spent, or None if a model's price is unknown."""
    model_calls: int = 0
    tool_calls: int = 0
    seconds: float = 0.0


@dataclass(frozen=True, kw_only=True)
class GuardResult(Generic[Output]):
    """The output of a guarded run, why it stopped and what it used."""

    output: Output | None
    """The last value that the agent returned, accepted or not. None if it returned nothing."""
    stop_reason: str
    """`completed`, `verifier_rejected`, `breaker_open`, or the name of the cap that was met.

    An adapter adds its framework's own.
    """
    usage: GuardUsage
    attempts: int
    verifiers: list[VerifierOutcome] = field(default_factory=list)
    """What each verifier said of `output`."""
    warnings: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Whether the run completed, with an output that every verifier accepted."""
        return self.stop_reason == "completed"
