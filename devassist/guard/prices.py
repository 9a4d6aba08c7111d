"""What a request costs, in US dollars."""

import functools
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from urllib.parse import urlsplit

from ..messages import TokenUsage

Price = Callable[[TokenUsage], Decimal]
"""A function from a request's usage to its cost in dollars."""
MILLION = 1_000_000
RUNS_USERS_OWN_SERVERS = ("modal",)
"""A model's name there says nothing of its price."""


def stated_price(
    *,
    input: float,
    output: float,
    cache_read: float | None = None,
    cache_write: float | None = None,
) -> Price:
    """A price from rates in dollars per million tokens. A cache's rate defaults to the input's."""
    given = (input, cache_read, cache_write, output)
    rates = [Decimal(str(input if rate is None else rate)) for rate in given]

    def price(usage: TokenUsage) -> Decimal:
        cached = (usage.cache_read_tokens, usage.cache_write_tokens)
        counts = (max(0, usage.input_tokens - sum(cached)), *cached, usage.output_tokens)
        return sum((r * n for r, n in zip(rates, counts, strict=True)), Decimal()) / MILLION

    return price


@dataclass(frozen=True)
class _Listed:
    provider: str
    model: str

    def __call__(self, usage: TokenUsage) -> Decimal:
        from genai_prices import Usage, calc_price

        cached = usage.cache_read_tokens + usage.cache_write_tokens
        counts = Usage(**vars(usage) | {"input_tokens": max(usage.input_tokens, cached)})
        return calc_price(counts, self.model, provider_id=self.provider).total_price


def listed_price(provider: str, model: str) -> Price | None:
    """A model's price in the installed genai-prices, or None if it has none. No request is made."""
    price = _Listed(provider, model)
    try:
        price(TokenUsage())
    except LookupError:
        return None
    return price


def price_list_at(url: str) -> str | None:
    """The genai-prices id of the service at this URL, or None for any other host."""
    parts = urlsplit(url)
    if parts.scheme != "https":
        return None
    from genai_prices.data_snapshot import get_snapshot

    origin = f"https://{parts.hostname}"
    for provider in get_snapshot().providers:
        found = re.match(provider.api_pattern, origin + parts.path)
        # Most patterns are open at the end, and would fit api.groq.com.example.org too.
        # Moonshot's stops before the `ai`.
        is_whole_host = found and origin[found.end() :] in ("", "ai")
        if is_whole_host and provider.id not in RUNS_USERS_OWN_SERVERS:
            return provider.id
    return None


def worst_cost(price: Price, input_tokens: int, output_tokens: int) -> Decimal:
    """The most that these tokens can cost. Writing to a cache may be dearer, and happen unasked."""
    plain = TokenUsage(input_tokens=input_tokens, output_tokens=output_tokens)
    written = replace(plain, cache_write_tokens=input_tokens)
    return max(map(price, (plain, written, replace(plain, cache_read_tokens=input_tokens))))


def cost_ceiling(price: Price, input_tokens: int, output_tokens: int) -> Decimal:
    """A quick upper bound on `worst_cost`.

    With a listed price that takes 0.6 ms, which would double what a guard adds to a call. So its
    input is rounded up, and the answer cached.
    """
    if not isinstance(price, _Listed):
        return worst_cost(price, input_tokens, output_tokens)
    step = max(256, 1 << input_tokens.bit_length() >> 4)
    rounded = input_tokens + -input_tokens % step
    return _worst_in_minute(price, rounded, output_tokens, time.time() // 60)


@functools.lru_cache(1024)
def _worst_in_minute(price: _Listed, input_tokens: int, output_tokens: int, _: float) -> Decimal:
    """`worst_cost`, cached for one minute, since some prices change with the time of day."""
    return worst_cost(price, input_tokens, output_tokens)
