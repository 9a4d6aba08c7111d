"""`chat:NAME`: any server that speaks Chat Completions, through the openai SDK."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from devassist import Message, ModelConfig, ModelRequest, Provider, ProviderError, Reply, UsageError

from ._chat_stream import read_chunks
from ._failures import Endpoint, MalformedCall
from ._messages import alternating, as_function, received_call
from ._streamed_model import Events, Json, StreamingModel

if TYPE_CHECKING:
    import httpx2

REASONING_REFUSED = re.compile(
    r"(?=.*(unsupported|not permitted|unknown|unrecognized|extra_forbidden)).*\breasoning(_content)?\b",
    re.IGNORECASE,
)
WRITTEN_CALLS = (
    r'\s*\{\s*"name":\s*"([^"]+)",\s*"(?:arguments|parameters)":\s*(.*)\}\s*',
    r"\s*<function=([\w.-]+)\W*?(\{.*\})\W*(?:function>)?\s*",
)
PLAIN_HEADERS = {
    "host",
    "accept",
    "accept-encoding",
    "content-type",
    "content-length",
    "user-agent",
}


class ChatModel(StreamingModel):
    """A model behind Chat Completions, which adapts to what its server refuses."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._limit_name = "max_tokens"  # Some servers silently ignore the newer name.
        self._returns_reasoning = True
        self._optional: Json = {"stream_options": {"include_usage": True}}
        if endpoint.model.startswith("anthropic/"):  # OpenRouter caches for these only if asked.
            self._optional["cache_control"] = {"type": "ephemeral"}

    def complete(self, request: ModelRequest) -> Reply:
        """Make one request. A call that Groq refuses is passed on, so the model learns its slip."""
        try:
            return super().complete(request)
        except MalformedCall as error:
            for form in WRITTEN_CALLS:
                if call := re.fullmatch(form, error.written, re.DOTALL):
                    return Reply(calls=(received_call(None, call[1], call[2]),))
            raise

    def send(self, request: ModelRequest, http: "httpx2.Client") -> Events:
        import openai

        http.event_hooks["request"].append(self._set_headers)
        root = self.endpoint.root.removesuffix("/chat/completions")
        client = openai.OpenAI(api_key="unused", base_url=root, http_client=http, max_retries=0)
        body: Json = {
            "model": self.endpoint.model,
            "messages": [{"role": "system", "content": request.system}],
            self._limit_name: request.max_output_tokens,
        }
        body["messages"] += self._messages(request)
        if request.effort:
            body["reasoning_effort"] = request.effort
        if request.tools:
            body["tools"] = [
                {"type": "function", "function": as_function(tool)} for tool in request.tools
            ]
        with client.chat.completions.create(
            **body, extra_body=self._optional, stream=True
        ) as stream:
            for chunk in stream:
                yield chunk.to_dict(mode="json", warnings=False)

    def read(self, events: Iterator[Json]) -> Reply:
        return read_chunks(events)

    def is_output(self, event: Json) -> bool:
        deltas = [choice.get("delta") or {} for choice in event.get("choices") or ()]
        return any(value for delta in deltas for name, value in delta.items() if name != "role")

    def adapt_to(self, error: ProviderError, sent: ModelRequest) -> bool:
        if super().adapt_to(error, sent):
            return True
        refusal = str(error)
        if refused := next((name for name in self._optional if name in refusal), None):
            del self._optional[refused]
        elif self._limit_name == "max_tokens" and "max_completion_tokens" in refusal:
            self._limit_name = "max_completion_tokens"
        elif self._returns_reasoning and REASONING_REFUSED.match(refusal):
            self._returns_reasoning = False
        else:
            return False
        return True

    def _messages(self, request: ModelRequest) -> Iterator[Json]:
        unthought: Json = {}
        for message in alternating(request.messages):
            wire = _message(message)
            if message.role == "assistant" and self._returns_reasoning:
                wire |= (message.raw or {}).get("message") or unthought
                if "reasoning_content" in wire:  # DeepSeek then wants it in every later turn.
                    unthought = {"reasoning_content": ""}
            yield wire

    def _set_headers(self, request: "httpx2.Request") -> None:
        """Drop the credentials that the SDK adds from OPENAI_* variables, and set this server's."""
        for name in set(request.headers) - PLAIN_HEADERS:
            del request.headers[name]
        if self.endpoint.key:
            request.headers["Authorization"] = f"Bearer {self.endpoint.key}"
            if "api-version" in request.url.params:  # Azure's dated APIs.
                request.headers["api-key"] = self.endpoint.key


def _message(message: Message) -> Json:
    raw = message.raw or {}
    wire: Json = {"role": message.role, "content": message.text}
    if message.answers:
        wire["tool_call_id"] = message.answers.id
    if message.calls:
        extras = iter(raw.get("calls", ()))
        wire["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
                **next(extras, {}),
            }
            for call in message.calls
        ]
    return wire


def create(config: ModelConfig) -> ChatModel:
    """Make the model. Raises `UsageError` without a name and a server."""
    if not (config.name and config.base_url):
        raise UsageError("chat needs a model and a server: --model chat:NAME --base-url URL")
    return ChatModel(
        Endpoint(
            url=config.base_url,
            model=config.name,
            key=config.api_key,
            key_variable="DEVASSIST_API_KEY",
        )
    )


PROVIDER = Provider(name="chat", create=create, imports=("openai.resources.chat",))
