"""The most input tokens that a request can be billed for."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .bodies import Api, Json, listed, table

FRAMING_TOKENS = 64
ANTHROPIC_TOOL_PROMPT_TOKENS = 1000
BUILT_IN_TOOL_TOKENS = 5000  # Named by its type alone; the service adds the definition.
IMAGE_TOKENS = {"messages": 8000}
OPENAI_IMAGE_TOKENS = 50_000  # gpt-4o-mini counts some 48,000 for a large one.
FILE_TOKENS = 50_000  # An allowance, and no bound.
IMAGES = ("image", "image_url", "input_image", "computer_screenshot")
OPAQUE = (
    "file",
    "input_file",
    "input_audio",
    "item_reference",
    "container_upload",
    "compaction",
    "audio",
    "video",
)
NOT_INPUT = {"stream", "stream_options", "max_tokens", "max_output_tokens", "max_completion_tokens"}
COUNTED = {
    "messages": "model messages system tools tool_choice thinking output_config thread",
    "responses": "model input instructions tools tool_choice text reasoning conversation"
    " previous_response_id prompt",
}
COUNTERS = {"messages": "/count_tokens", "responses": "/input_tokens"}
# Agents move this mark to the newest message at every turn, which changes no count.
CACHE_MARK = re.compile(rb',"cache_control":\{[^{}]*\}')
MAY_HOLD_MEDIA = re.compile(rb'"type":"(?:%s)"' % "|".join((*IMAGES, *OPAQUE, "document")).encode())


def _plain(value: Any) -> object:
    """A JSON form for an object that a framework has not converted yet."""
    return value.model_json_schema() if hasattr(value, "model_json_schema") else str(value)


encode = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), default=_plain, skipkeys=True
).encode
Counts = dict[bytes | str, int]
"""Reported tokens: of an input by its digest, and of a whole stored exchange by its reply's id."""


@dataclass
class InputBound:
    """An upper bound on a request's input, and what it leaves out."""

    tokens: int = FRAMING_TOKENS
    digest: bytes = b""
    unseen: str | None = None
    """Input whose size the request does not show, and that `tokens` leaves out."""
    files: int = 0
    """How many of its parts are files or the like."""


def estimate_of(api: Api, body: Json, counts: Counts, cannot_bound: Callable[[str], None]) -> int:
    """The input to reserve, for an adapter, which cannot ask the service to count it."""
    bound = bound_of(api, body, counts)
    if bound.unseen:
        cannot_bound(bound.unseen)
    return bound.tokens + bound.files * FILE_TOKENS


def bound_of(api: Api, body: Json, counts: Counts) -> InputBound:
    """Bound a request's input at a token a byte, except for a prefix that the service has counted."""
    field = "messages" if api in ("chat", "messages") else "input"
    head = {name: value for name, value in body.items() if name != field and name not in NOT_INPUT}
    bound, digest = InputBound(), hashlib.sha256(api.encode())
    _add_what_the_service_adds(api, body, counts, bound)
    for part in (head, *listed(body.get(field))):
        data = encode(part).encode(errors="replace")
        digest.update(CACHE_MARK.sub(b"", data) + b"\n")
        bound.digest = digest.digest()
        if (counted := counts.get(bound.digest)) is not None:
            bound.tokens, bound.unseen = counted + FRAMING_TOKENS, None
            continue
        bound.tokens += len(data)
        if MAY_HOLD_MEDIA.search(data):
            _add_media(api, part, bound)
        elif part is not head and table(part).keys() == {"id"}:
            bound.unseen = "item_reference"
    return bound


def can_be_reused(body: Json) -> bool:
    """Whether the count reported for this request holds for the same input later."""
    changes = ("conversation", "prompt", "context_management", "compaction")
    return body.get("truncation") != "auto" and not any(map(body.get, changes))


def question_for_the_counter(api: Api, body: Json) -> Json:
    """The body for the API's free token counter."""
    return {name: body[name] for name in COUNTED[api].split() if name in body}


def _add_what_the_service_adds(api: Api, body: Json, counts: Counts, bound: InputBound) -> None:
    tools = [table(tool) for tool in listed(body.get("tools"))]
    if api == "messages" and (tools or body.get("output_config") or body.get("thinking")):
        bound.tokens += ANTHROPIC_TOOL_PROMPT_TOKENS
    for tool in tools:
        if tool.get("type") not in (None, "function", "custom", "namespace"):
            bound.tokens += BUILT_IN_TOOL_TOKENS
    thread = table(body.get("thread"))
    if earlier := body.get("previous_response_id") or thread.get("previous_message_id"):
        bound.tokens += counts.get(str(earlier), 0)
        bound.unseen = None if str(earlier) in counts else "a reply from before this run"
    for name in ("conversation", "prompt"):
        if body.get(name):
            bound.unseen = f"a stored {name}"


def _add_media(api: Api, value: object, bound: InputBound) -> None:
    kind = table(value).get("type")
    is_plain = table(table(value).get("source")).get("type") in ("text", "content")
    if kind in IMAGES:
        # Billed by its size in pixels, which the service caps, and not by its bytes.
        bound.tokens += IMAGE_TOKENS.get(api, OPENAI_IMAGE_TOKENS) - _inline_bytes(value)
    elif kind in OPAQUE or (kind == "document" and not is_plain):
        bound.unseen = f"input of type {kind}"
        if kind not in ("item_reference", "compaction"):
            bound.files += 1
    elif isinstance(value, list):
        for each in value:
            _add_media(api, each, bound)
    elif isinstance(value, dict):
        # Not into a tool's schema or arguments, where "type" means something else.
        for name in value.keys() & {"content", "output", "source"}:
            _add_media(api, value[name], bound)


def _inline_bytes(image: object) -> int:
    url = table(image).get("image_url")
    data = table(url).get("url") or url or table(table(image).get("source")).get("data")
    return len(data) if isinstance(data, str) else 0
