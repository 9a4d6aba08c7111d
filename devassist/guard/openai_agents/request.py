"""The size of a model request, and its reply limit."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from agents import FunctionTool, ModelSettings

from ...util.errors import UsageError
from .._library.bodies import Api, Json
from .._library.input_bound import estimate_of
from .._library.surcharges import SETTINGS, surcharges_in
from .state import AgentRunState

LIMIT_NAMES = ("max_tokens", "max_completion_tokens", "max_output_tokens")
TOOL_TYPES = {
    "ComputerTool": "computer",
    "LocalShellTool": "local_shell",
    "ShellTool": "shell",
    "ApplyPatchTool": "apply_patch",
    "CustomTool": "custom",
}
CONVERSION_TOKENS = 192  # The SDK has yet to put the request into its API's form.


@dataclass
class AgentRequest:
    """The arguments of `Model.get_response`."""

    system_instructions: str | None
    input: Any
    model_settings: ModelSettings
    tools: list[Any]
    output_schema: Any
    handoffs: list[Any]
    tracing: Any
    previous_response_id: str | None = None
    conversation_id: str | None = None
    prompt: Any = None

    def most_input_tokens(self, state: AgentRunState, provider: str) -> int:
        """Bound the input. What cannot be bounded from here is refused or warned of."""
        settings, schema = self.model_settings, self.output_schema
        functions = [tool for tool in self.tools if isinstance(tool, FunctionTool)]
        parts = [
            self.system_instructions,
            [
                [t.name, t.description, t.params_json_schema, t.output_json_schema]
                for t in functions
            ],
            [[h.tool_name, h.tool_description, h.input_json_schema] for h in self.handoffs],
            schema.json_schema() if schema and not schema.is_plain_text() else None,
            [settings.extra_args, settings.extra_body],
        ]
        body = {
            "instructions": parts,
            "messages" if provider == "anthropic" else "input": self.input,
            "prompt": self.prompt,
            "previous_response_id": self.conversation_id or self.previous_response_id,
            "tools": [{}] if self.tools or self.handoffs else [],
        }
        api: Api = "messages" if provider == "anthropic" else "responses"
        run, others = state.run, [t for t in self.tools if not isinstance(t, FunctionTool)]
        sent = {"input": self.input, "tools": list(map(_as_sent, others))}
        for extra in (*surcharges_in(api, sent), *surcharges_in(api, self.passed_on())):
            run.cannot_bound(extra)
        for tool in others:
            run.events.warn(
                f"{type(tool).__name__} is not a function tool: its calls and fees are outside"
                " the caps and breakers."
            )
        return estimate_of(api, body, state.remembered, run.cannot_bound) + CONVERSION_TOKENS

    def passed_on(self) -> Json:
        """Settings that reach the request's body as they are. They may name another model."""
        body = {name: getattr(self.model_settings, name, None) for name in SETTINGS}
        for extra in self._extras().values():
            body |= extra
        return body

    def reply_limit(self) -> int | None:
        """The agent's own limit on the reply, wherever it has put it."""
        extras = self._extras().values()
        if any((extra.get("n") or 1) > 1 for extra in extras):
            raise UsageError("n above 1 multiplies a reply's limit, so it cannot be guarded")
        limits = [extra.get(name) for extra in extras for name in LIMIT_NAMES]
        return min(filter(None, [self.model_settings.max_tokens, *limits]), default=None)

    def limited_to(self, tokens: int, is_openai_chat: bool) -> dict[str, Any]:
        """The arguments, with a copy of the settings that limits the reply to `tokens`."""
        settings = self.model_settings
        changes: dict[str, Any] = {
            place: extra | dict.fromkeys(named, tokens)
            for place, extra in self._extras().items()
            if (named := extra.keys() & LIMIT_NAMES)
        }
        needs_one = settings.max_tokens is None and not changes
        if needs_one and is_openai_chat and settings.extra_body is not None:
            # Here the SDK would send `max_tokens`, which OpenAI's reasoning models refuse.
            changes["extra_args"] = (settings.extra_args or {}) | {"max_completion_tokens": tokens}
        elif needs_one or settings.max_tokens is not None:
            changes["max_tokens"] = tokens
        if settings.include_usage is None:  # Or a compatible server's stream would give none.
            changes["include_usage"] = True
        return vars(self) | {"model_settings": dataclasses.replace(settings, **changes)}

    def _extras(self) -> dict[str, dict[str, Any]]:
        places = {name: getattr(self.model_settings, name) for name in ("extra_args", "extra_body")}
        return {name: dict(extra) for name, extra in places.items() if extra}


def _as_sent(tool: object) -> Json:
    """Enough of a tool's wire form to tell whether the service runs it."""
    known = (TOOL_TYPES.get(kind.__name__) for kind in type(tool).__mro__)
    fields = {name: getattr(tool, name, None) for name in ("environment", "execution")}
    return fields | {"type": next(filter(None, known), type(tool).__name__)}
