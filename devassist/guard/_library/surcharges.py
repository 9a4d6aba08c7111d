"""What about a request leaves its cost without a bound, for clients and adapters alike."""

import re
from collections.abc import Iterator

from .bodies import Api, Json, listed, table
from .input_bound import encode

CALLERS_TOOL = re.compile(
    r"function|custom|namespace|computer|local_shell|apply_patch|bash|text_editor|memory|browser"
)
RUN_BY_THE_SERVICE = ("mcp_servers", "web_search_options", "fallbacks", "audio", "prediction")
SETTINGS = (
    *RUN_BY_THE_SERVICE,
    "context_management",
    "service_tier",
    "speed",
    "inference_geo",
    "background",
)
"""The settings that `surcharges_in` reads, which a framework may keep in fields of the same name."""
USUAL_TIERS = (None, "auto", "default", "flex", "standard_only", "on_demand")


def surcharges_in(api: Api, body: Json, content: bytes = b"") -> Iterator[str]:
    """What is billed beyond the request's own tokens at the model's usual price.

    `content` is the body as compact JSON, if that is at hand.
    """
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
    if api == "messages" and b'"ttl":"1h"' in (content or encode(body).encode(errors="replace")):
        yield "the one-hour cache"
    if body.get("background"):
        yield "background mode"
    if body.get("speed") == "fast":
        yield "speed=fast"
    if body.get("inference_geo") not in (None, "global"):
        yield f"inference_geo={body['inference_geo']}"


def _is_the_callers(tool: Json) -> bool:
    kind = str(tool.get("type") or "custom")
    if kind == "shell":
        return table(tool.get("environment")).get("type") in (None, "local")
    return bool(CALLERS_TOOL.match(kind)) or tool.get("execution") == "client"
