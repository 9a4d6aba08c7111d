"""The most that one request to a chat model can use, and the same request with less."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage

from ...util.errors import UsageError
from .._library.bodies import Api, table
from .._library.input_bound import estimate_of
from .._library.model_calls import PlannedCall
from .._library.surcharges import SETTINGS, surcharges_in
from ..billing import price_list
from .sdk_clients import SdkClients

LIMITS = (
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "max_new_tokens",
    "num_predict",
)
PASSED_ON = ("model_kwargs", "extra_body")
PROVIDERS = {"google_genai": "google", "google_vertexai": "google", "amazon_bedrock": "aws"}
TOOL_PROMPT_TOKENS = 600  # A service or a chat template may add instructions for tools.


class ChatRequest:
    """A chat model and a call's options, with the settings of both that decide its cost."""

    def __init__(self, model: BaseChatModel, options: dict[str, Any]) -> None:
        # A limit of None would override the one that is set on the copy.
        options = {k: v for k, v in options.items() if v is not None or k not in LIMITS}
        self._model, self._options = model, options
        names = model._get_ls_params(**options)
        provider = names.get("ls_provider", "")
        self._clients = SdkClients(model)
        self.retries = self._clients.retries
        """The retries that the model's SDK would make. They are turned off, and left to the caller."""
        self._provider = price_list(PROVIDERS.get(provider, provider), self._clients.host)
        self._fields = {name: getattr(model, name, None) for name in type(model).model_fields}
        passed_on = {**table(self._fields.get("model_kwargs")), **options}
        passed_on |= table((self._fields | passed_on).get("extra_body"))
        self._passed_on = passed_on
        self._name = str(
            passed_on.get("model") or names.get("ls_model_name") or type(model).__name__
        )
        # A later one overrides an earlier.
        self._tables = [t for top in (self._fields, options) for t in _tables_in(top)]
        self._replies: int = self._setting("n") or 1
        self._can_lower = any(name in self._fields for name in LIMITS)
        own = self._own_limit()
        self._most_output = own and own * self._replies
        """The model's own limit over all its replies, if it sets one."""
        # Anthropic refuses a limit that is not above the budget for thinking.
        thinking = self._setting("thinking")
        floor = thinking.get("budget_tokens", 0) + 1 if isinstance(thinking, dict) else 1
        self._least_output: int = (floor if self._can_lower else own or 1) * self._replies

    def planned(
        self, messages: Sequence[BaseMessage], cannot_bound: Callable[[str], None]
    ) -> PlannedCall:
        """The most that a call with these messages could use."""
        sent = [
            {
                "content": m.content,
                "rest": [m.type, m.name, getattr(m, "tool_calls", 0) or m.additional_kwargs],
            }
            for m in messages
        ]
        passed_on = [self._fields.get(name) for name in PASSED_ON]
        body = self._options | {"messages": sent, "passed_on": passed_on}
        body |= {name: value for name in ("tools", "thinking") if (value := self._setting(name))}
        api: Api = "messages" if self._provider == "anthropic" else "chat"
        tools = TOOL_PROMPT_TOKENS if api == "chat" and "tools" in body else 0
        settings = {name: value for name, value in self._fields.items() if name in SETTINGS}
        for extra in surcharges_in(api, settings | self._passed_on | {"messages": sent}):
            cannot_bound(extra)
        size = estimate_of(api, body, {}, cannot_bound) + tools
        return PlannedCall(self._provider, self._name, size, self._most_output, self._least_output)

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
        if not (update or self.retries):
            return self._model, options
        model = self._model.model_copy(update=update)
        vars(model).update(self._clients.without_retries)  # Some are cached properties.
        return model, options

    def _setting(self, name: str) -> Any:
        return next((t[name] for t in reversed(self._tables) if t.get(name) is not None), None)

    def _own_limit(self) -> int | None:
        if self._can_lower:
            return max(filter(_is_limit, map(self._setting, LIMITS)), default=None)
        if largest := (self._model.profile or {}).get("max_output_tokens"):
            return largest
        raise UsageError(
            f"nothing bounds the replies of {self._name}: it has no max_tokens field;"
            ' give it profile={"max_output_tokens": ...}'
        )


def _tables_in(top: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return [top, *(top[name] for name in PASSED_ON if isinstance(top.get(name), dict))]


def _is_limit(value: object) -> bool:
    return isinstance(value, int) and value > 0


def _lowered(given: Mapping[str, Any], limit: int) -> dict[str, Any]:
    """The entries to replace. To some servers, zero or less means no limit."""
    changes: dict[str, Any] = {
        name: limit
        for name in LIMITS
        if isinstance(given.get(name), int) and not 0 < given[name] <= limit
    }
    for name in PASSED_ON:
        if isinstance(given.get(name), dict) and (inner := _lowered(given[name], limit)):
            changes[name] = given[name] | inner
    return changes
