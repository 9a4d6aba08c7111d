"""`anthropic:NAME`: the Messages API, through the anthropic SDK."""

import dataclasses
import json
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from devassist import Message, ModelConfig, ModelRequest, Provider, Reply, TokenUsage, ToolCall

from ._failures import Declined, Unfinished
from ._messages import in_turns, received_call, replayed, with_notices_apart
from ._schemas import object_schema
from ._streamed_model import Events, Json, StreamingModel, token_usage, vendor_endpoint

if TYPE_CHECKING:
    import anthropic
    import httpx2

KEY, TOKEN = "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"
CACHED: Json = {"cache_control": {"type": "ephemeral"}}
WHOLE_REPLY = ("end_turn", "tool_use", "stop_sequence")
STREAMED_FIELDS = ("text", "thinking", "signature", "partial_json")


class AnthropicModel(StreamingModel):
    """A model behind the Messages API."""

    efforts = ("low", "medium", "high", "xhigh", "max")
    caches_automatically = True
    """Whether the service can place the history's cache breakpoint itself."""

    def send(self, request: ModelRequest, http: "httpx2.Client") -> Events:
        body = self._prompt(request)
        if self.caches_automatically:
            body |= CACHED
        else:
            body["messages"][-1]["content"][-1] |= CACHED
        if request.effort:
            body["output_config"] = {"effort": request.effort}
        with self._messages(http).create(
            **body, max_tokens=request.max_output_tokens, stream=True
        ) as stream:
            for event in stream:
                yield event.to_dict(mode="json", warnings=False)

    def read(self, events: Iterator[Json]) -> Reply:
        blocks: dict[int, Json] = {}
        usage: Json = {}
        stop: Json = {}
        for event in events:
            match event.get("type"):
                case "message_start":
                    # The output so far is a placeholder, which must not pass for the total.
                    usage = (event["message"].get("usage") or {}) | {"output_tokens": None}
                case "content_block_start":
                    blocks[event["index"]] = event["content_block"]
                case "content_block_delta":
                    block, delta = blocks[event["index"]], event["delta"]
                    for name in filter(delta.get, STREAMED_FIELDS):
                        block[name] = (block.get(name) or "") + delta[name]
                case "message_delta":
                    stop |= {name: value for name, value in event["delta"].items() if value}
                    totals = event.get("usage") or {}
                    usage |= {name: n for name, n in totals.items() if n is not None}
                case "message_stop" if "stop_reason" in stop:
                    return _reply(list(blocks.values()), stop, usage)
        raise Unfinished

    def is_output(self, event: Json) -> bool:
        return "index" in event

    def count_tokens(self, request: ModelRequest) -> int:
        """The request's input, as the service counts it."""
        with self.connection(request) as http:
            counted = self._messages(http).count_tokens(**self._prompt(request))
            return int(counted.input_tokens)

    def client(self, **options: Any) -> Any:
        """The SDK's client for this service, given the options that all of them take."""
        import anthropic

        options["auth_token" if self.endpoint.is_token else "api_key"] = self.endpoint.key
        if workspace := os.environ.get("ANTHROPIC_WORKSPACE_ID", "").strip():
            options["default_headers"] = {"anthropic-workspace-id": workspace}
        return anthropic.Anthropic(**options)

    def _messages(self, http: "httpx2.Client") -> "anthropic.resources.Messages":
        client = self.client(
            base_url=self.endpoint.root,
            http_client=http,
            timeout=http.timeout,  # Or it gives streams a timeout of its own.
            max_retries=0,
            open_telemetry=False,  # Its spans would count the usage a second time.
        )
        messages: anthropic.resources.Messages = client.messages
        return messages

    def _prompt(self, request: ModelRequest) -> Json:
        prompt: Json = {
            "model": self.endpoint.model,
            "messages": [
                {"role": "assistant" if is_model else "user", "content": blocks}
                for is_model, blocks in in_turns(with_notices_apart(request.messages), _blocks)
            ],
        }
        if request.system:  # Cached on its own, so that a fresh history still finds it.
            prompt["system"] = [_text(request.system) | CACHED]
        if request.tools:
            prompt["tools"] = [
                {
                    "name": t.name,
                    "description": t.description,
                    "input_schema": object_schema(t.schema),
                }
                for t in request.tools
            ]
        return prompt


def _blocks(message: Message) -> list[Json]:
    if message.answers:
        result = {"tool_use_id": message.answers.id, "is_error": message.is_error}
        return [{"type": "tool_result", "content": message.text, **result}]
    return replayed(message, is_call=_is_call, as_call=_tool_use, as_text=_text)


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _is_call(block: Json) -> bool:
    return block.get("type") == "tool_use"


def _tool_use(call: ToolCall, block: Json) -> Json:
    arguments = json.loads(call.arguments)
    return block | {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}


def _reply(blocks: list[Json], stop: Json, usage: Json) -> Reply:
    if stop["stop_reason"] == "refusal":
        details = stop.get("stop_details") or {}
        why = ": ".join(filter(None, map(details.get, ("category", "explanation"))))
        raise Declined(why or "refusal", _usage(usage))
    calls = tuple(
        received_call(b.get("id"), b.get("name"), b.pop("partial_json", None) or b.get("input"))
        for b in filter(_is_call, blocks)
    )
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    return Reply(
        text=text,
        calls=calls,
        usage=_usage(usage),
        cut_off=stop["stop_reason"] not in WHOLE_REPLY,
        raw=list(filter(_may_be_sent_back, blocks)) if calls or text.strip() else None,
    )


def _may_be_sent_back(block: Json) -> bool:
    """Whether the API takes a block back. It refuses blank text, and unsigned thinking."""
    if block["type"] == "thinking":
        return bool(block.get("signature"))
    return block["type"] != "text" or bool(block["text"].strip())


def _usage(usage: Json) -> TokenUsage | None:
    read, written = usage.get("cache_read_input_tokens"), usage.get("cache_creation_input_tokens")
    whole_input = sum(filter(None, (usage.get("input_tokens"), read, written)))
    return token_usage(whole_input, usage.get("output_tokens"), read, written)


def create(config: ModelConfig) -> AnthropicModel:
    """Make the model. Raises `UsageError` without a key."""
    endpoint = vendor_endpoint(
        config,
        key_variable=f"{KEY} or {TOKEN}",
        url_variable="ANTHROPIC_BASE_URL",
        default_url="https://api.anthropic.com",
    )
    return AnthropicModel(dataclasses.replace(endpoint, is_token=config.key_variable == TOKEN))


PROVIDER = Provider(
    name="anthropic",
    create=create,
    key_variables=(KEY, TOKEN),
    default_model="claude-sonnet-5-6",
    imports=("anthropic.resources.messages",),
    price_list="anthropic",
    places_notices=True,
)
