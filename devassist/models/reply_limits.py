"""How long a model's reply may be. Its thinking counts toward the limit."""

import re

from ..messages import Reply

ROOM_TO_THINK = 32_000
"""Enough for a hard turn. It is the limit of a vendor's model that the table lacks."""
LEAST_TO_TRY = 4000
OWN_LIMITS = {
    r"claude-3-7|claude-(sonnet-4|(opus|haiku)-4[-.]5)(?![-.][6-9]\b)": 64_000,
    r"claude-3-5": 8192,
    r"claude-3": 4096,
    r"claude-opus-4(?![-.][6-9]\b)": 32_000,
    r"claude-": 128_000,
    r"gpt-4\.1": 32_768,
    r"gpt-4o|gpt-.*chat": 16_384,
    r"gpt-[34]": 4096,
    r"gpt-\d": 128_000,
    r"o[134]\b": 100_000,
    r"gemini-(1|2\.0)": 8192,
    r"gemini-": 65_536,
}
"""By the start of a name. The first that fits counts, so a new model has its family's limit."""
NAMES_THE_LIMIT = re.compile(r"(?i)max_?(output_?|completion_?)?tokens")


def own_limit(model: str) -> int | None:
    """A model's output limit, if it is known. The name may have a prefix, as in `anthropic/`."""
    for pattern, limit in OWN_LIMITS.items():
        if re.search(rf"(^|[/.])({pattern})", model.lower()):
            return limit
    return None


def refuses_limit(refusal: str, limit: int) -> bool:
    """Whether a service's refusal is of this reply limit, and half of it is worth trying."""
    is_quoted = re.search(rf"\b({limit}|{limit:,})\b", refusal)
    return bool(is_quoted and NAMES_THE_LIMIT.search(refusal)) and limit // 2 >= LEAST_TO_TRY


def ran_out_thinking(reply: Reply, limit: int) -> bool:
    """Whether a reply used up its limit before it said anything."""
    is_full = reply.usage is not None and reply.usage.output_tokens >= 0.9 * limit
    return reply.cut_off and is_full and not (reply.calls or reply.text.strip())
