"""`anthropic:NAME`: the Messages API, through the anthropic SDK."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from devassist import Message, ModelConfig, ModelRequest, Provider, Reply, TokenUsage, ToolCall

from ._failures import Declined, Unfinished
from ._messages import in_turns, received_call, replayed
from ._streamed_model import Events, Json, StreamingModel, token_usage, vendor_endpoint

if TYPE_CHECKING:
    import anthropic
    import httpx2

KEY = "ANTHROPIC_API_KEY"
CACHED: Json = {"cache_control": {"type": "ephemeral"}}
WHOLE_REPLY = ("end_turn", "tool_use", "stop_sequence")
STREAMED_FIELDS = ("text", "thinking", "signature", "partial_json")


class AnthropicModel(StreamingModel):
    """A model behind the Messages API."""

    def send(self, request: ModelRequest, http: "httpx2.Client") -> Events:
        with self._client(http).messages.create(
            **self._prompt(request), **CACHED, max_tokens=request.max_output_tokens, stream=True
        ) as stream:
            for event in stream:
                yield event.to_dict(mode="json", warnings=False)

    def read(self, events: Iterator[Json]) -> Reply:
        blocks: dict[int, Json] = {}
        usage: Json = {}
        stop_reason = None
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
                    stop_reason = event["delta"].get("stop_reason") or stop_reason
                    totals = event.get("usage") or {}
                    usage |= {name: n for name, n in totals.items() if n is not None}
                case "message_stop" if stop_reason:
                    return _reply(list(blocks.values()), stop_reason, usage)
        raise Unfinished

    def count_tokens(self, request: ModelRequest) -> int:
        """The request's input, as the service counts it."""
        with self.connection(request) as http:
            counted = self._client(http).messages.count_tokens(**self._prompt(request))
            return int(counted.input_tokens)

    def _client(self, http: "httpx2.Client") -> "anthropic.Anthropic":
        import anthropic

        return anthropic.Anthropic(
            api_key=self.endpoint.key,
            base_url=self.endpoint.url,
            http_client=http,
            timeout=http.timeout,  # Or it gives streams a timeout of its own.
            max_retries=0,
            open_telemetry=False,  # Its spans would count the usage a second time.
        )

    def _prompt(self, request: ModelRequest) -> Json:
        prompt: Json = {
            "model": self.endpoint.model,
            "messages": [
                {"role": "assistant" if is_model else "user", "content": blocks}
                for is_model, blocks in in_turns(request.messages, _blocks)
            ],
        }
        if request.system:  # Cached on its own, so that a fresh history still finds it.
            prompt["system"] = [_text(request.system) | CACHED]
        if request.tools:
            prompt["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": dict(t.schema)}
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


def _reply(blocks: list[Json], stop_reason: str, usage: Json) -> Reply:
    if stop_reason == "refusal":
        raise Declined(stop_reason)
    calls = tuple(
        received_call(b.get("id"), b.get("name"), b.pop("partial_json", None) or b.get("input"))
        for b in filter(_is_call, blocks)
    )
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    return Reply(
        text=text,
        calls=calls,
        usage=_usage(usage),
        cut_off=stop_reason not in WHOLE_REPLY,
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
    return AnthropicModel(
        vendor_endpoint(
            config,
            key_variable=KEY,
            url_variable="ANTHROPIC_BASE_URL",
            default_url="https://api.anthropic.com",
        )
    )


PROVIDER = Provider(
    name="anthropic",
    create=create,
    key_variables=(KEY,),
    default_model="claude-sonnet-5-5",
    imports=("anthropic.resources.messages",),
    price_list="anthropic",
)
