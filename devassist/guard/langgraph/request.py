"""The most that one request to a chat model can use, and the same request with less."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage

from ...errors import UsageError

LIMITS = (
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "max_new_tokens",
    "num_predict",
)
PASSED_ON = ("model_kwargs", "extra_body")
PROVIDERS = {"google_genai": "google", "google_vertexai": "google", "amazon_bedrock": "aws"}
MEDIA = ("image", "image_url", "input_image", "file", "input_file", "document", "audio", "video")
MEDIA_TOKENS = 50_000  # The dearest image. Its address says nothing of its size.
TOOL_PROMPT_TOKENS = 600  # Services add their own instructions to a request with tools.


class Request:
    def __init__(self, model: BaseChatModel, options: dict[str, Any]) -> None:
        # A limit of None would override the one that is set on the copy.
        options = {k: v for k, v in options.items() if v is not None or k not in LIMITS}
        self._model, self._options = model, options
        names = model._get_ls_params(**options)
        provider = names.get("ls_provider", "")
        self.provider = PROVIDERS.get(provider, provider)
        self.name = names.get("ls_model_name") or type(model).__name__
        self._fields = {name: getattr(model, name, None) for name in type(model).model_fields}
        # A later one overrides an earlier.
        self._tables = [t for top in (self._fields, options) for t in _tables_in(top)]
        self._replies: int = self._setting("n") or 1
        self._can_lower = any(name in self._fields for name in LIMITS)
        own = self._own_limit()
        self.most_output = own and own * self._replies
        """None if the model sets no limit."""
        # Anthropic refuses a limit that is not above the budget for thinking.
        thinking = self._setting("thinking")
        floor = thinking.get("budget_tokens", 0) + 1 if isinstance(thinking, dict) else 1
        self.least_output: int = (floor if self._can_lower else own or 1) * self._replies

    def most_input(self, messages: Sequence[BaseMessage]) -> int:
        """A token is at least a byte."""
        sent = [
            [m.type, m.name, m.content, getattr(m, "tool_calls", 0) or m.additional_kwargs]
            for m in messages
        ]
        extras = [self._options, *(self._fields.get(name) for name in PASSED_ON)]
        text = json.dumps([sent, extras], default=_plain, ensure_ascii=False, skipkeys=True)
        blocks = [block for m in messages if isinstance(m.content, list) for block in m.content]
        media = sum(isinstance(block, dict) and block.get("type") in MEDIA for block in blocks)
        tools = TOOL_PROMPT_TOKENS if self._setting("tools") else 0
        return len(text.encode(errors="replace")) + media * MEDIA_TOKENS + tools

    def limited_to(self, tokens: int) -> tuple[BaseChatModel, dict[str, Any]]:
        """The model, or a shallow copy of it, and the options to call it with."""
        update: dict[str, Any] = {}
        limit, options = tokens // self._replies, self._options
        if self._can_lower:
            options = options | _lowered(options, limit)
            update = _lowered(self._fields, limit)
            if not any(_is_limit(t.get(name)) for t in self._tables for name in LIMITS):
                update[next(name for name in LIMITS if name in self._fields)] = limit
        # With a base URL, ChatOpenAI would not ask for a stream's usage.
        if self._fields.get("stream_usage", False) is None:
            update["stream_usage"] = True
        return self._model.model_copy(update=update) if update else self._model, options

    def _setting(self, name: str) -> Any:
        return next((t[name] for t in reversed(self._tables) if t.get(name) is not None), None)

    def _own_limit(self) -> int | None:
        if self._can_lower:
            return max(filter(_is_limit, map(self._setting, LIMITS)), default=None)
        if largest := (self._model.profile or {}).get("max_output_tokens"):
            return largest
        raise UsageError(
            f"nothing bounds the replies of {self.name}: it has no max_tokens field;"
            ' give it profile={"max_output_tokens": ...}'
        )


def _tables_in(top: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return [top, *(top[name] for name in PASSED_ON if isinstance(top.get(name), dict))]


def _is_limit(value: object) -> bool:
    return isinstance(value, int) and value > 0


def _lowered(table: Mapping[str, Any], limit: int) -> dict[str, Any]:
    """The entries to replace. To some servers, zero or less means no limit."""
    changes: dict[str, Any] = {
        name: limit
        for name in LIMITS
        if isinstance(table.get(name), int) and not 0 < table[name] <= limit
    }
    for name in PASSED_ON:
        if isinstance(table.get(name), dict) and (inner := _lowered(table[name], limit)):
            changes[name] = table[name] | inner
    return changes


def _plain(value: Any) -> object:
    return value.model_json_schema() if hasattr(value, "model_json_schema") else str(value)
