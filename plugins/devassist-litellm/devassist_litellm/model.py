"""One streamed completion, in the Chat Completions form that LiteLLM gives every vendor."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from typing import Any

from devassist import (
    Message,
    ModelConfig,
    ModelRequest,
    ProviderError,
    Reply,
    TokenUsage,
    ToolCall,
    UsageError,
)

from .failures import provider_error

Json = dict[str, Any]
REASONING = ("thinking_blocks", "reasoning_items", "reasoning_content", "provider_specific_fields")
CACHE_POINTS = ({"location": "message", "role": "system"}, {"location": "message", "index": -1})


class LiteLlmModel:
    """A model that is reached through LiteLLM."""

    def __init__(self, config: ModelConfig) -> None:
        if not config.name:
            raise UsageError("litellm needs a model: --model litellm:VENDOR/MODEL")
        self._config = config

    def complete(self, request: ModelRequest) -> Reply:
        """Make one request, with no retries."""
        deadline, stream = time.monotonic() + request.timeout, None
        chunks: list[Any] = []
        try:
            from .sdk import litellm

            stream = litellm.completion(**self._arguments(request))
            completion = self._completion(stream, chunks, request, deadline)
            return Reply(cut_off=True) if completion is None else _reply(completion)
        except ProviderError as error:
            error.may_be_billed = True  # Ours come only once a reply has begun.
            raise
        except Exception as error:  # A bad reply can raise anything.
            has_output = any(map(_is_output, chunks))
            key = self._config.api_key
            raise provider_error(error, key, stream is not None, has_output) from None

    def _completion(
        self, stream: Any, chunks: list[Any], request: ModelRequest, deadline: float
    ) -> Json | None:
        """The stream's chunks put together, or None if the reply ran far past its limit."""
        from .sdk import litellm

        room = request.max_reply_bytes
        with contextlib.closing(stream):
            for chunk in stream:
                if time.monotonic() > deadline:
                    raise ProviderError("the model did not finish in time", transient=True)
                chunks.append(chunk)
                room -= len(chunk.model_dump_json(exclude_none=True, warnings=False))
                if room < 0:
                    return None
        # For some vendors LiteLLM makes up a last chunk, so its finish reason proves nothing.
        if not (stream.received_finish_reason or stream.received_any_finish_reason):
            raise ProviderError("the reply ended early", transient=True)
        whole: Any = litellm.stream_chunk_builder(chunks)
        return dict(whole.model_dump(mode="json", exclude_none=True, warnings=False))

    def _arguments(self, request: ModelRequest) -> Json:
        system = {"role": "system", "content": request.system}
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": dict(tool.schema)}
            for tool in request.tools
        ]
        arguments: Json = {
            "model": self._config.name,
            "base_url": self._config.base_url,
            "api_key": self._config.api_key,
            "messages": [system, *_messages(request.messages)],
            "tools": [{"type": "function", "function": f} for f in functions] or None,
            "max_tokens": request.max_output_tokens,
            "timeout": request.timeout,
            "max_retries": 0,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if request.effort:  # LiteLLM puts it in the vendor's form, or drops it if there is none.
            arguments |= {"reasoning_effort": request.effort, "drop_params": True}
        if "claude" in self._config.name:  # The others cache unasked.
            arguments["cache_control_injection_points"] = [dict(point) for point in CACHE_POINTS]
        return arguments


def _is_output(chunk: Any) -> bool:
    deltas = (choice.delta.model_dump(exclude={"role"}) for choice in chunk.choices)
    return any(any(delta.values()) for delta in deltas)


def _messages(history: Sequence[Message]) -> Iterator[Json]:
    for index, message in enumerate(history):
        # Mistral and many chat templates refuse the user's words after a tool's result.
        if message.role == "user" and index and history[index - 1].role == "tool":
            yield {"role": "assistant", "content": "I have read the results."}
        yield _message(message)


def _message(message: Message) -> Json:
    raw = message.raw or {}
    wire: Json = {"role": message.role, "content": message.text, **raw.get("message", {})}
    if message.answers:
        wire["tool_call_id"] = message.answers.id
    if message.calls:
        extras = iter(raw.get("calls", ()))
        wire["content"] = message.text or None
        wire["tool_calls"] = [
            {
                **next(extras, {}),
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for call in message.calls
        ]
    return wire


def _reply(completion: Json) -> Reply:
    choice = completion["choices"][0]
    message, calls = choice["message"], choice["message"].get("tool_calls", [])
    if choice["finish_reason"] == "content_filter":
        raise ProviderError("the model declined to answer")
    return Reply(
        text=message.get("content", ""),
        calls=tuple(
            ToolCall(c.get("id", ""), c["function"]["name"], c["function"]["arguments"] or "{}")
            for c in calls
        ),
        usage=_usage(completion.get("usage", {})),
        cut_off=choice["finish_reason"] == "length",
        raw={"message": _reasoning(message), "calls": [_reasoning(call) for call in calls]},
    )


def _reasoning(part: Json) -> Json:
    return {name: part[name] for name in REASONING if part.get(name)}


def _usage(usage: Json) -> TokenUsage | None:
    if not usage.get("prompt_tokens"):
        return None
    cache = usage.get("prompt_tokens_details", {})
    return TokenUsage(
        input_tokens=usage["prompt_tokens"],
        output_tokens=usage["completion_tokens"],
        cache_read_tokens=cache.get("cached_tokens", 0),
        cache_write_tokens=cache.get("cache_write_tokens") or cache.get("cache_creation_tokens", 0),
    )
