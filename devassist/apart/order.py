"""What the process is told, and what it answers. Both travel as JSON."""

from dataclasses import dataclass, field
from typing import Any

from ..result import Result, Status, result_of

LOST = "job_lost"


@dataclass(frozen=True, kw_only=True)
class Order:
    run: str
    """The id to record it under, known beforehand so that it can be followed, or found again."""
    command: str = "fix"
    path: str | None = None
    repo: str | None = None
    ref: str | None = None
    request: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """By the flags' names."""
    ceilings: dict[str, float] = field(default_factory=dict)
    """Limits that hold whatever the settings say."""
    deadline: float | None = None
    """By the wall clock, since the order may wait in a queue."""
    earlier: list[str] = field(default_factory=list)
    """The runs of attempts that were lost. If one of them applied its patch, that is the answer."""


@dataclass(frozen=True, kw_only=True)
class Outcome:
    result: Result
    charged: dict[str, float] | None = field(default_factory=dict)
    """What counts against each limit; None if nobody knows."""
    met_ceiling: bool = False
    """It was stopped by the order's limit, and not by one of its own."""
    commit: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"result": self.result.to_dict()}


def outcome_of(fields: dict[str, Any]) -> Outcome:
    parts: dict[str, Any] = {"result": result_of(fields["result"])}
    return Outcome(**fields | parts)


def lost(run: str | None, cause: str) -> Outcome:
    result = Result(status=Status.ENVIRONMENT_ERROR, reason=LOST, run=run, summary=cause)
    return Outcome(result=result, charged=None)


def interrupted(charged: dict[str, float] | None) -> Outcome:
    result = Result(status=Status.INTERRUPTED, reason="interrupted", summary="Interrupted.")
    return Outcome(result=result, charged=charged)
