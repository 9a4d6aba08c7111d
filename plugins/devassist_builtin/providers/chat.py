"""`chat:NAME`: any server that speaks Chat Completions, through the openai SDK."""

import functools
from typing import TYPE_CHECKING, Any

from devassist import (
    Message,
    ModelConfig,
    ModelRequest,
    Provider,
    ProviderError,
    Reply,
    TokenUsage,
    ToolCall,
    UsageError,
)

if TYPE_CHECKING:
    import openai


class ChatModel:
    def __init__(self, config: ModelConfig) -> None:
        if not (config.name and config.base_url):
            raise UsageError("chat needs a model and a server: --model chat:NAME --base-url URL")
        self._config = config

    @functools.cached_property
    def _client(self) -> "openai.OpenAI":
        import openai

        key = self._config.api_key or "none"
        return openai.OpenAI(base_url=self._config.base_url, api_key=key, max_retries=0)

    def complete(self, request: ModelRequest) -> Reply:
        import openai

        body: dict[str, Any] = {
            "model": self._config.name,
            "messages": [{"role": "system", "content": request.system}],
            "tools": [
                {
                    "type": "function",
                    "function": {
                        "name": t.name,
                        "description": t.description,
                        "parameters": t.schema,
                    },
                }
                for t in request.tools
            ],
        }
        body["messages"] += map(_message, request.messages)
        try:
            return _reply(self._client.chat.completions.create(**body, timeout=request.timeout))
        except openai.APIStatusError as error:
            transient = error.status_code == 429 or error.status_code >= 500
            raise ProviderError(error.message, transient=transient) from None
        except openai.APIConnectionError:
            raise ProviderError(f"cannot reach {self._config.base_url}", transient=True) from None
        except (ValueError, AttributeError, TypeError, IndexError):
            raise ProviderError(f"{self._config.base_url} sent no chat completion") from None


def _message(message: Message) -> dict[str, Any]:
    wire: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.answers:
        wire["tool_call_id"] = message.answers.id
    if message.calls:
        wire["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in message.calls
        ]
    return wire


def _reply(completion: Any) -> Reply:
    choice, usage = completion.choices[0], completion.usage
    return Reply(
        text=choice.message.content or "",
        calls=tuple(
            ToolCall(call.id or "", call.function.name, call.function.arguments)
            for call in choice.message.tool_calls or ()
        ),
        usage=usage
        and TokenUsage(input_tokens=usage.prompt_tokens, output_tokens=usage.completion_tokens),
        cut_off=choice.finish_reason == "length",
    )


PROVIDER = Provider(name="chat", create=ChatModel, imports=("openai.resources.chat",))
