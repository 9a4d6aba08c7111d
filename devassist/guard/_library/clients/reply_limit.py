"""A request's limit on its reply, under each API's name for it."""

from ....util.errors import UsageError
from ..bodies import Api, Json, table

LEAST_THINKING = 1024
FIELDS = {
    "responses": ("max_output_tokens",),
    "messages": ("max_tokens",),
    "chat": ("max_completion_tokens", "max_tokens"),
}


def asked_for(api: Api, body: Json) -> int | None:
    """The request's own limit over all its choices, if any. Never 0, which would read as none."""
    if api == "embeddings":
        return 1
    given = _given(api, body)
    return max(1, max(given.values()) * _choices(body)) if given else None


def least_for(body: Json) -> int:
    """The lowest limit with which the service would take the request."""
    return LEAST_THINKING + 1 if _thinking(body) else _choices(body)


def lowered(api: Api, body: Json, allowed: int, is_vendor: bool) -> Json:
    """The body, with its reply limited to `allowed` tokens over all its choices."""
    if api not in FIELDS:
        return body
    each = allowed // _choices(body)
    # OpenAI's reasoning models refuse the old name, and some compatible servers heed no other.
    usual_name = FIELDS[api][0] if is_vendor else FIELDS[api][-1]
    given = _given(api, body) or {usual_name: each}
    changes: Json = {name: min(value, each) for name, value in given.items()}
    if changes != given and _thinking(body) >= each:
        # It must stay below the limit, and should leave room for an answer.
        budget = max(LEAST_THINKING, each // 2)
        changes["thinking"] = body["thinking"] | {"budget_tokens": budget}
    return body | changes


def _given(api: Api, body: Json) -> dict[str, int]:
    names = FIELDS.get(api, ())
    return {name: _whole(body, name) for name in names if body.get(name) is not None}


def _choices(body: Json) -> int:
    return _whole(body, "n") or 1


def _thinking(body: Json) -> int:
    return _whole(table(body.get("thinking")), "budget_tokens")


def _whole(body: Json, name: str) -> int:
    value = body.get(name) or 0
    if not isinstance(value, int) or value < 0:  # To llama.cpp, -1 means no limit.
        raise UsageError(f"{name} must be a whole number, 0 or more, not {value!r}")
    return value
