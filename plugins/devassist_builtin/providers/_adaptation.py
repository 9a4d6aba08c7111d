"""The effort and the reply limit to send, as learnt from what a service refuses."""

import dataclasses
import re
from collections.abc import Sequence

from devassist import ContextOverflow, ModelRequest, ProviderError

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
EFFORT_REFUSED = re.compile(
    rf"effort|thinking.?level|think value|support thinking|unsupported value: '({'|'.join(EFFORTS)})'"
)
LIMIT_TOO_HIGH = re.compile(
    r"max_?(completion_|output_?|new_)?tokens\W"
    r".*(too large|less than or equal|maximum (allowed|value)|range|only afford)"
    r"|maximum tokens you requested"
)
LEAST_LIMIT = 1000
LEAST_LIMIT_BEFORE_OVERFLOW = 8192
"""With less room than this for a reply, a fresh history serves better than a lower limit."""


class Adaptation:
    """What one model is known to take. No list of models could stay current."""

    def __init__(self, efforts: Sequence[str]) -> None:
        self._efforts = set(efforts)
        self._longest_reply: int | None = None
        self._room_left: int | None = None

    def fitted(self, request: ModelRequest) -> ModelRequest:
        """The request with the nearest effort and reply limit that the model may take."""
        limit = min(filter(None, (request.max_output_tokens, self._longest_reply, self._room_left)))
        effort = request.effort and self._nearest(request.effort)
        return dataclasses.replace(request, max_output_tokens=limit, effort=effort)

    def learn(self, error: ProviderError, sent: ModelRequest) -> bool:
        """Fit later requests to avoid this refusal, if that can be done. Returns whether it can."""
        refusal, limit = str(error).lower().split(": ", 1)[-1], sent.max_output_tokens
        if sent.effort and EFFORT_REFUSED.search(refusal):
            self._rule_out(sent.effort, refusal)
            return True
        numbers = {int(n) for n in re.findall(r"(?<![\w.-])\d{1,9}(?![\w-])", refusal)}
        if isinstance(error, ContextOverflow):
            counts_the_reply = limit in numbers or "tokens per min" in refusal
            if counts_the_reply and limit > LEAST_LIMIT_BEFORE_OVERFLOW:
                self._room_left = max(limit // 4, LEAST_LIMIT_BEFORE_OVERFLOW)
                return True
            numbers = set()  # They tell of the input and the context, not of the longest reply.
        if LIMIT_TOO_HIGH.search(refusal):
            named = (n - 1 if "exclusive" in refusal else n for n in numbers - {limit})
            lower = max((n for n in named if LEAST_LIMIT <= n < limit), default=limit // 2)
            if lower >= LEAST_LIMIT:
                self._longest_reply = lower
                return True
        self._room_left = None  # A fresh history has more.
        return False

    def _nearest(self, effort: str) -> str | None:
        """The closest level, or the higher of two. Thinking is turned off only on request."""
        levels = [
            e for e in reversed(EFFORTS) if e in self._efforts and e in (effort, *EFFORTS[1:])
        ]
        wanted = EFFORTS.index(effort)
        return min(levels, key=lambda level: abs(EFFORTS.index(level) - wanted), default=None)

    def _rule_out(self, sent: str, refusal: str) -> None:
        """A refusal lists the levels that it takes, or names the one sent, or takes none."""
        named = set(re.findall(r"[\w-]+", refusal)) & set(EFFORTS)
        if named != {sent}:
            self._efforts &= named
        self._efforts.discard(sent)
