"""Caps, breakers and verifiers for any agent. Nothing here knows DevAssist's own loop."""

from ..limits import Limits
from .breaker import Breaker, BreakerOpen, BreakerPolicy
from .budget import Budget, LimitReached
from .prices import Price, listed_price, stated_price
from .verifiers import (
    Candidate,
    VerificationFailed,
    Verifier,
    VerifierOutcome,
    is_json_object,
    matches_regex,
    non_empty,
    verify,
)

__all__ = [
    "Breaker",
    "BreakerOpen",
    "BreakerPolicy",
    "Budget",
    "Candidate",
    "LimitReached",
    "Limits",
    "Price",
    "VerificationFailed",
    "Verifier",
    "VerifierOutcome",
    "is_json_object",
    "listed_price",
    "matches_regex",
    "non_empty",
    "stated_price",
    "verify",
]
