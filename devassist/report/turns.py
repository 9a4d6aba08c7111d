"""What each turn used. The journal holds running totals, so a turn's share is a difference."""

from dataclasses import dataclass

from ..events.types import ModelReplied
from ..journal.reader import Journal
from ..messages import TokenUsage


@dataclass(frozen=True)
class Turn:
    """The tokens, cost and time of one reply of a model."""

    number: int
    model: str
    is_review: bool
    """The critic's call, which is paid for but is no turn."""
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    tokens: int
    """All that was charged: with failed attempts, and a bound where the service gave no figure."""
    cost_usd: float | None
    seconds: float


def turns_of(journal: Journal) -> list[Turn]:
    """One entry for each reply of a model."""
    turns: list[Turn] = []
    number = 0
    for segment in journal.segments:
        tokens_before, cost_before = 0, 0.0
        for call in segment.every(ModelReplied):
            if call.role != "critic":
                number += 1
            usage, cost = call.usage or TokenUsage(), call.total_cost_usd
            turns.append(
                Turn(
                    number=number,
                    model=call.model if call.role == "planner" else f"{call.model} ({call.role})",
                    is_review=call.role == "critic",
                    input_tokens=usage.input_tokens,
                    cached_tokens=usage.cache_read_tokens,
                    output_tokens=usage.output_tokens,
                    tokens=max(0, call.total_tokens - tokens_before),
                    cost_usd=None if cost is None else max(0, cost - cost_before),
                    seconds=call.seconds,
                )
            )
            tokens_before, cost_before = call.total_tokens, cost or cost_before
    return turns
