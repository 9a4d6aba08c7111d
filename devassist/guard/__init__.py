"""Caps, breakers and verifiers for any agent. Nothing here knows DevAssist's own loop."""

import importlib
from typing import TYPE_CHECKING

from ..result import VerifierOutcome
from ..util.budget_caps import Limits
from .billing import may_be_billed
from .breaker import Breaker, BreakerOpen, BreakerPolicy, BreakerState, BreakerStore
from .budget import Budget, LimitReached
from .prices import Price, listed_price, stated_price
from .verifiers import (
    Candidate,
    VerificationFailed,
    Verifier,
    is_json_object,
    matches_regex,
    non_empty,
    verify,
)

if TYPE_CHECKING:
    from ._library.context import GuardContext
    from ._library.guard import Guard
    from ._library.result import GuardResult, GuardUsage

__all__ = [
    "Breaker",
    "BreakerOpen",
    "BreakerPolicy",
    "BreakerState",
    "BreakerStore",
    "Budget",
    "Candidate",
    "Guard",
    "GuardContext",
    "GuardResult",
    "GuardUsage",
    "LimitReached",
    "Limits",
    "Price",
    "VerificationFailed",
    "Verifier",
    "VerifierOutcome",
    "is_json_object",
    "listed_price",
    "matches_regex",
    "may_be_billed",
    "non_empty",
    "stated_price",
    "verify",
]

_LAZY_MODULES = {
    "Guard": "_library.guard",
    "GuardContext": "_library.context",
    "GuardResult": "_library.result",
    "GuardUsage": "_library.result",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        """Import the library's names on first use, since the command needs none of them."""
        if name not in _LAZY_MODULES:
            raise AttributeError(f"module 'devassist.guard' has no attribute {name!r}")
        return getattr(importlib.import_module(f".{_LAZY_MODULES[name]}", __name__), name)
