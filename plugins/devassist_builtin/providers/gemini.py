"""`gemini:NAME`: the Gemini API, through the google-genai SDK. It caches prompts unasked."""

import json
import math
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from devassist import Message, ModelConfig, ModelRequest, Provider, Reply, TokenUsage, ToolCall

from ._failures import Declined, Unfinished
from ._gemini_schema import gemini_schema
from ._messages import alternating, in_turns, received_call, replayed
from ._streamed_model import Events, Json, StreamingModel, token_usage, vendor_endpoint

if TYPE_CHECKING:
    import httpx2
    from google import genai

KEYS = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
SHORTEST_SERVER_TIMEOUT = 10
# Google's stand-in for a call that the model did not sign, such as one it wrote as text.
UNSIGNED = "skip_thought_signature_validator"
WORTH_ANOTHER_TURN = (
    "MAX_TOKENS",
    "CONTINUATION",
    "MALFORMED_FUNCTION_CALL",
    "MALFORMED_RESPONSE",
    "UNEXPECTED_TOOL_CALL",
    "TOO_MANY_TOOL_CALLS",
    "RECITATION",
    "OTHER",
)


class GeminiModel(StreamingModel):
    """A model behind the Gemini API."""

    efforts = ("minimal", "low", "medium", "high", "xhigh")

    def client(self, options: "genai.types.HttpOptions") -> "genai.Client":
        """The SDK's client for this service."""
        from google import genai

        if not os.environ.get("GOOGLE_GENAI_API_VERSION"):
            options.api_version = "v1beta"  # The SDK's default lacks previews and aliases.
        return genai.Client(api_key=self.endpoint.key, vertexai=False, http_options=options)

    def send(self, request: ModelRequest, http: "httpx2.Client") -> Events:
        import httpx2
        from google.genai import types

        server_timeout = max(math.ceil(request.timeout), SHORTEST_SERVER_TIMEOUT)
        options = types.HttpOptions(
            base_url=self.endpoint.root,
            headers={"X-Server-Timeout": str(server_timeout)},
            httpx_client=http,
            # It is never used, but the SDK's own would fail on a proxy that httpx cannot read.
            httpx_async_client=httpx2.AsyncClient(transport=httpx2.AsyncBaseTransport()),
        )
        contents = [
            types.Content.model_validate({"role": "model" if is_model else "user", "parts": parts})
            for is_model, parts in in_turns(alternating(request.messages), _parts)
        ]
        config = types.GenerateContentConfig.model_validate(_config(request))
        with self.client(options) as client:
            for chunk in client.models.generate_content_stream(
                model=self.endpoint.model, contents=contents, config=config
            ):
                yield chunk.model_dump(mode="json", exclude_none=True, warnings=False)

    def read(self, events: Iterator[Json]) -> Reply:
        parts: list[Json] = []
        usage: Json = {}
        reason = None
        for chunk in events:
            usage = chunk.get("usage_metadata") or usage
            if blocked := chunk.get("prompt_feedback", {}).get("block_reason"):
                raise Declined(blocked, _usage(usage))
            for candidate in chunk.get("candidates", [])[:1]:
                parts += candidate.get("content", {}).get("parts", [])
                reason = candidate.get("finish_reason") or reason
        if not reason:
            raise Unfinished
        if reason != "STOP" and reason not in WORTH_ANOTHER_TURN:
            raise Declined(reason, _usage(usage))
        calls = [part["function_call"] for part in filter(_is_call, parts)]
        text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
        said = [part for part in parts if part not in ({}, {"text": ""})]
        return Reply(
            text=text,
            calls=tuple(received_call(c.get("id"), c.get("name"), c.get("args")) for c in calls),
            usage=_usage(usage),
            cut_off=reason != "STOP",
            raw=said if calls or text.strip() else None,
        )

    def is_output(self, event: Json) -> bool:
        return bool(event.get("candidates"))


def _config(request: ModelRequest) -> Json:
    functions = [
        {
            "name": tool.name,
            "description": tool.description,
            "parameters_json_schema": gemini_schema(tool.schema),
        }
        for tool in request.tools
    ]
    return {
        "system_instruction": request.system or None,
        "tools": [{"function_declarations": functions}] if functions else None,
        "max_output_tokens": request.max_output_tokens,
        "thinking_config": request.effort and {"thinking_level": request.effort.upper()},
        # Either would make further requests, each one billed.
        "automatic_continuation": False,
        "automatic_function_calling": {"disable": True},
    }


def _parts(message: Message) -> list[Json]:
    # Google advises this place for a notice: in a part of its own, it makes thoughts leak.
    message = message.folded()
    if call := message.answers:
        response = {"error" if message.is_error else "output": message.text}
        return [{"function_response": {"id": call.id, "name": call.name, "response": response}}]
    return replayed(
        message, is_call=_is_call, as_call=_function_call, as_text=lambda text: {"text": text}
    )


def _is_call(part: Json) -> bool:
    return "function_call" in part


def _function_call(call: ToolCall, part: Json) -> Json:
    repaired = {"id": call.id, "name": call.name, "args": json.loads(call.arguments)}
    return (part or {"thought_signature": UNSIGNED}) | {"function_call": repaired}


def _usage(usage: Json) -> TokenUsage | None:
    output = usage.get("candidates_token_count", 0) + usage.get("thoughts_token_count", 0)
    cached = usage.get("cached_content_token_count")
    return token_usage(usage.get("prompt_token_count"), output, cached)


def create(config: ModelConfig) -> GeminiModel:
    """Make the model. Raises `UsageError` without a key."""
    return GeminiModel(
        vendor_endpoint(
            config,
            key_variable=" or ".join(KEYS),
            url_variable="GOOGLE_GEMINI_BASE_URL",
            default_url="https://generativelanguage.googleapis.com/",
        )
    )


PROVIDER = Provider(
    name="gemini",
    create=create,
    key_variables=KEYS,
    default_model="gemini-4-hydrogen",
    imports=("google.genai",),
    price_list="google",
    places_notices=True,
)
