"""Which requests are billed, which are free, and which are refused."""

import re

from ....util.errors import UsageError
from ..bodies import Api

BILLED: dict[str, Api] = {
    "/responses": "responses",
    "/chat/completions": "chat",
    "/v1/messages": "messages",
    "/embeddings": "embeddings",
    "/responses/compact": "compaction",
}
FREE = re.compile(
    r"/(count_tokens|input_tokens|moderations|cancel|oauth/token|uploads(/[^/]+/(parts|complete))?"
    r"|conversations(/[^/]+(/items)?)?|chat/completions/[^/]+)$|(^|/v1|/openai)/files$"
)


def api_of(method: str, path: str) -> Api | None:
    """The billed API that a request is for, or None if it is free. Any other is refused."""
    if method in ("GET", "HEAD", "DELETE"):
        return None
    for ending, api in BILLED.items():
        if path.endswith(ending):
            return api
    if FREE.search(path):
        return None
    raise refusal(f"{method} {path}")


def refusal(what: str) -> UsageError:
    """The error for a request that cannot be metered."""
    return UsageError(f"the guard cannot bound the cost of {what}; use an unguarded client for it")
