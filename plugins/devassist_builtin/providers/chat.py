"""`chat:NAME`: any server that speaks Chat Completions, through the openai SDK."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from devassist import Message, ModelConfig, ModelRequest, Provider, ProviderError, Reply, UsageError

from ._chat_stream import read_chunks
from ._failures import Endpoint
from ._messages import as_function
from ._streamed_model import Events, Json, StreamingModel

if TYPE_CHECKING:
    import httpx2

REPLY_LIMIT_TOO_HIGH = re.compile(r"max_(completion_)?tokens\W.*(too large|less than or equal)")
LEAST_LIMIT_TO_TRY = 1000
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
        self._longest_reply: int | None = None
        self._optional: Json = {"stream_options": {"include_usage": True}}
        if endpoint.model.startswith("anthropic/"):  # OpenRouter caches for these only if asked.
            self._optional["cache_control"] = {"type": "ephemeral"}

    def complete(self, request: ModelRequest) -> Reply:
        """Make one request. A refusal that the next can avoid is raised as transient."""
        try:
            return super().complete(request)
        except ProviderError as error:
            if not error.transient and self._adapt_to(str(error), request):
                raise ProviderError(
                    str(error), transient=True, retry_after=0, may_be_billed=error.may_be_billed
                ) from None
            raise

    def send(self, request: ModelRequest, http: "httpx2.Client") -> Events:
        import openai

        http.event_hooks["request"].append(self._set_headers)
        client = openai.OpenAI(
            api_key="unused", base_url=self.endpoint.url, http_client=http, max_retries=0
        )
        body: Json = {
            "model": self.endpoint.model,
            "messages": [{"role": "system", "content": request.system}],
            self._limit_name: self._reply_limit(request),
        }
        body["messages"] += map(_message, request.messages)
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

    def _set_headers(self, request: "httpx2.Request") -> None:
        """Drop the credentials that the SDK adds from OPENAI_* variables, and set this server's."""
        for name in set(request.headers) - PLAIN_HEADERS:
            del request.headers[name]
        if self.endpoint.key:
            request.headers["Authorization"] = f"Bearer {self.endpoint.key}"

    def _reply_limit(self, request: ModelRequest) -> int:
        return min(request.max_output_tokens, self._longest_reply or request.max_output_tokens)

    def _adapt_to(self, refusal: str, request: ModelRequest) -> bool:
        """Change what is sent, if that avoids this refusal. Returns whether it did."""
        if refused := next((name for name in self._optional if name in refusal), None):
            del self._optional[refused]
        elif REPLY_LIMIT_TOO_HIGH.search(refusal):
            if (half := self._reply_limit(request) // 2) < LEAST_LIMIT_TO_TRY:
                return False
            self._longest_reply = half
        elif self._limit_name == "max_tokens" and "max_completion_tokens" in refusal:
            self._limit_name = "max_completion_tokens"
        else:
            return False
        return True


def _message(message: Message) -> Json:
    raw = message.raw or {}
    wire: Json = {"role": message.role, "content": message.text, **raw.get("message", {})}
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
