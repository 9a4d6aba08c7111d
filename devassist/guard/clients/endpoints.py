"""Which requests are billed, and what about one would leave its cost without a bound."""

import re
from collections.abc import Iterator

from ...errors import UsageError
from ..bodies import Api, Json, listed, table

BILLED: dict[str, Api] = {
    "/responses": "responses",
    "/chat/completions": "chat",
    "/v1/messages": "messages",
    "/embeddings": "embeddings",
    "/responses/compact": "compaction",
}
FREE = re.compile(
    r"/(count_tokens|input_tokens|moderations|cancel|uploads(/[^/]+/(parts|complete))?"
    r"|conversations(/[^/]+(/items)?)?|chat/completions/[^/]+)$|(^|/v1|/openai)/files$"
)
CALLERS_TOOL = re.compile(
    r"function|custom|namespace|computer|local_shell|apply_patch|bash|text_editor|memory|browser"
)
RUN_BY_THE_SERVICE = ("mcp_servers", "web_search_options", "fallbacks", "audio", "prediction")
USUAL_TIERS = (None, "auto", "default", "flex", "standard_only")


def api_of(method: str, path: str) -> Api | None:
    """None if the request is free. An endpoint that is not known to be free is refused."""
    if method in ("GET", "HEAD", "DELETE"):
        return None
    for ending, api in BILLED.items():
        if path.endswith(ending):
            return api
    if FREE.search(path):
        return None
    raise refusal(f"{method} {path}")


def refusal(what: str) -> UsageError:
    return UsageError(f"the guard cannot bound the cost of {what}; use an unguarded client for it")


def extras_in(api: Api, body: Json) -> Iterator[str]:
    """What is billed beyond the request's own tokens at the model's usual price."""
    yield from (name for name in RUN_BY_THE_SERVICE if body.get(name))
    if body.get("web_search_options") == {}:
        yield "web_search_options"
    for tool in listed(body.get("tools")):
        if isinstance(tool, dict) and not _is_the_callers(tool):
            yield f"the hosted tool {tool['type']}"
    if api == "compaction" or "compact" in str(body.get("context_management")):
        yield "compaction by the service"
    if body.get("service_tier") not in USUAL_TIERS:
        yield f"service_tier={body['service_tier']}"
    if body.get("speed") == "fast":
        yield "speed=fast"
    if body.get("inference_geo") not in (None, "global"):
        yield f"inference_geo={body['inference_geo']}"


def _is_the_callers(tool: Json) -> bool:
    kind = str(tool.get("type") or "custom")
    if kind == "shell":
        return table(tool.get("environment")).get("type") in (None, "local")
    return bool(CALLERS_TOOL.match(kind)) or tool.get("execution") == "client"
