"""What each turn used. The journal holds running totals, so a turn's share is a difference."""

from dataclasses import dataclass

from .journal import Journal


@dataclass(frozen=True)
class Turn:
    number: int
    model: str
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    tokens: int
    """All that was charged: with failed attempts, and a bound where the service gave no figure."""
    cost_usd: float | None
    seconds: float


def turns_of(journal: Journal) -> list[Turn]:
    turns = []
    tokens_before, cost_before = 0, 0.0
    for number, call in enumerate(journal.every("model_call"), 1):
        usage = call.part("usage")
        tokens, cost = call.count("total_tokens"), call.number("total_cost_usd")
        turns.append(
            Turn(
                number=number,
                model=call.text("model"),
                input_tokens=usage.count("input_tokens"),
                cached_tokens=usage.count("cache_read_tokens"),
                output_tokens=usage.count("output_tokens"),
                tokens=max(0, tokens - tokens_before),
                cost_usd=None if cost is None else max(0, cost - cost_before),
                seconds=call.number("seconds") or 0,
            )
        )
        tokens_before, cost_before = tokens, cost or cost_before
    return turns
