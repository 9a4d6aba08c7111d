"""What a request costs, in US dollars."""

from collections.abc import Callable
from decimal import Decimal

from ..models.protocol import TokenUsage

Price = Callable[[TokenUsage], Decimal]
MILLION = 1_000_000


def stated_price(
    *,
    input: float,
    output: float,
    cache_read: float | None = None,
    cache_write: float | None = None,
) -> Price:
    """From dollars per million tokens. A cache's rate that is left out is the input's."""
    rates = [
        Decimal(str(input if rate is None else rate))
        for rate in (input, cache_read, cache_write, output)
    ]

    def price(usage: TokenUsage) -> Decimal:
        cached = (usage.cache_read_tokens, usage.cache_write_tokens)
        counts = (max(0, usage.input_tokens - sum(cached)), *cached, usage.output_tokens)
        return sum((r * n for r, n in zip(rates, counts, strict=True)), Decimal()) / MILLION

    return price


def listed_price(provider: str, model: str) -> Price | None:
    """From the installed genai-prices, with no request. None if it does not know the model."""
    from genai_prices import Usage, calc_price

    def price(usage: TokenUsage) -> Decimal:
        cached = usage.cache_read_tokens + usage.cache_write_tokens
        counts = Usage(**vars(usage) | {"input_tokens": max(usage.input_tokens, cached)})
        return calc_price(counts, model, provider_id=provider).total_price

    try:
        price(TokenUsage())
    except LookupError:
        return None
    return price
