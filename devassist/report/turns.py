"""What each turn used. The journal holds running totals, so a turn's share is a difference."""

from dataclasses import dataclass

from .journal import Journal


@dataclass(frozen=True)
class Turn:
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
    turns: list[Turn] = []
    tokens_before, cost_before = 0, 0.0
    for call in journal.every("model_call", "run_resumed"):
        if call.type == "run_resumed":  # Its totals begin again.
            tokens_before, cost_before = 0, 0.0
            continue
        role = call.text("role")
        usage = call.part("usage")
        tokens, cost = call.count("total_tokens"), call.number("total_cost_usd")
        turns.append(
            Turn(
                number=sum(not turn.is_review for turn in turns) + (role != "critic"),
                model=call.text("model") + f" ({role})" * (role in ("worker", "critic")),
                is_review=role == "critic",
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
