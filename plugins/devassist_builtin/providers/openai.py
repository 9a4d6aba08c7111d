"""`openai:NAME`: the Responses API, through the openai SDK."""

import hashlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from devassist import Message, ModelConfig, ModelRequest, Provider, Reply, TokenUsage, ToolCall

from ._failures import Declined, ErrorReply, Unfinished
from ._messages import as_function, received_call, replayed, with_notices_apart
from ._streamed_model import Events, Json, StreamingModel, token_usage, vendor_endpoint

if TYPE_CHECKING:
    import httpx2
    import openai

KEY = "OPENAI_API_KEY"


class ResponsesModel(StreamingModel):
    """A model behind the Responses API."""

    def client(self, http: "httpx2.Client") -> "openai.OpenAI":
        """The SDK's client for this service."""
        import openai

        return openai.OpenAI(
            api_key=self.endpoint.key, base_url=self.endpoint.root, http_client=http, max_retries=0
        )

    def send(self, request: ModelRequest, http: "httpx2.Client") -> Events:
        body = self._body(request)
        if request.effort:
            body["reasoning"] = {"effort": request.effort}
        with self.client(http).responses.create(**body, stream=True) as stream:
            for event in stream:
                yield event.to_dict(mode="json", warnings=False)

    def read(self, events: Iterator[Json]) -> Reply:
        streamed = []
        for event in events:
            match event.get("type"):
                case "response.output_item.done":
                    streamed.append(event["item"])
                case "response.completed" | "response.incomplete":
                    return _reply(event["response"], event["response"].get("output") or streamed)
                case "response.failed":
                    raise ErrorReply(event["response"].get("error") or "the response failed")
                case "error":
                    raise ErrorReply(event)
        raise Unfinished

    def is_output(self, event: Json) -> bool:
        return "item" in event or "delta" in event

    def _body(self, request: ModelRequest) -> Json:
        messages = with_notices_apart(request.messages)
        return {
            "model": self.endpoint.model,
            "instructions": request.system,
            "input": [item for message in messages for item in _items(message)],
            # Strict mode refuses optional arguments.
            "tools": [
                {"type": "function", "strict": False, **as_function(tool)} for tool in request.tools
            ],
            "max_output_tokens": request.max_output_tokens,
            "store": False,  # Or the user's code is kept there for a month.
            "include": ["reasoning.encrypted_content"],
            "prompt_cache_key": hashlib.sha256(request.system.encode()).hexdigest()[:32],
            "service_tier": "default",  # The account's own default may cost more than is booked.
        }


def _items(message: Message) -> list[Json]:
    if message.answers:
        call_id = message.answers.id
        return [{"type": "function_call_output", "call_id": call_id, "output": message.text}]
    return replayed(
        message,
        is_call=_is_call,
        as_call=_function_call,
        as_text=lambda text: {"type": "message", "role": message.role, "content": text},
    )


def _is_call(item: Json) -> bool:
    return item.get("type") == "function_call"


def _function_call(call: ToolCall, item: Json) -> Json:
    repaired = {"call_id": call.id, "name": call.name, "arguments": call.arguments}
    return item | {"type": "function_call", **repaired}


def _reply(response: Json, items: list[Json]) -> Reply:
    reason = (response.get("incomplete_details") or {}).get("reason")
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    refusal = "".join(part.get("refusal") or "" for part in parts)
    if refusal or reason == "content_filter":
        raise Declined(refusal or reason, _usage(response))
    return Reply(
        text="".join(part.get("text") or "" for part in parts),
        calls=tuple(
            received_call(item.get("call_id"), item.get("name"), item.get("arguments"))
            for item in filter(_is_call, items)
        ),
        usage=_usage(response),
        cut_off=response.get("status") == "incomplete",
        raw=_to_send_back(items),
    )


def _usage(response: Json) -> TokenUsage | None:
    usage = response.get("usage") or {}
    cache = usage.get("input_tokens_details") or {}
    return token_usage(
        usage.get("input_tokens"),
        usage.get("output_tokens"),
        cache.get("cached_tokens"),
        cache.get("cache_write_tokens"),
    )


def _to_send_back(items: list[Json]) -> list[Json]:
    """The items that the API takes back: no reasoning that leads nowhere, or must be looked up."""
    items = list(items)
    while items and items[-1]["type"] == "reasoning":
        items.pop()
    if all(item.get("encrypted_content") for item in items if item["type"] == "reasoning"):
        return items
    # An item's id ties it to the reasoning before it.
    others = (item for item in items if item["type"] != "reasoning")
    return [{name: value for name, value in item.items() if name != "id"} for item in others]


def create(config: ModelConfig) -> ResponsesModel:
    """Make the model. Raises `UsageError` without a key."""
    return ResponsesModel(
        vendor_endpoint(
            config,
            key_variable=KEY,
            url_variable="OPENAI_BASE_URL",
            default_url="https://api.openai.com/v1",
        )
    )


PROVIDER = Provider(
    name="openai",
    create=create,
    key_variables=(KEY,),
    default_model="gpt-6.2-sol",
    imports=("openai.resources.responses",),
    price_list="openai",
    places_notices=True,
)
