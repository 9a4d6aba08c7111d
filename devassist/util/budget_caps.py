"""The caps and their defaults. Apart from `guard`, which `--help` should not have to import."""

from dataclasses import dataclass

CAPS = ("max_cost", "max_tokens", "max_seconds", "max_tool_calls")


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The most that one run may spend."""

    max_cost: float = 5
    """In US dollars. It binds the calls that have a price."""
    max_tokens: int = 2_000_000
    max_seconds: float = 1800
    max_tool_calls: int = 500
