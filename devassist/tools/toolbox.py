"""Calling a tool: permission, validation, its breaker, its time-out and a bounded result."""

import copy
import functools
import json
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from devassist_sandbox import FileError, SandboxError

from ..events.types import Decision, ToolRetried
from ..guard.breaker import Breaker, BreakerOpen, Breakers, MemoryStore
from ..guard.breaker_stores import FallbackStore, breaker_store_at
from ..guard.budget import LimitReached
from ..messages import ToolCall, ToolSpec
from ..settings.schema import Settings
from ..settings.validation import known_name
from ..util.errors import EnvironmentProblem, ToolError, UsageError
from ..util.text import clip, well_formed
from ..util.timeouts import Abandoned, call_within
from .definition import Scope, Tool
from .permissions import Permissions
from .run_context import RunContext

MAX_RESULT_CHARACTERS = 20_000
RETRIES = 2
UNREADABLE = (
    "this call could not be read, so it was not run. Make it again as a tool call, or else write"
    ' <tool_call>{"name": "TOOL", "arguments": {...}}</tool_call> with valid JSON.'
)
BAD_CALL = (ToolError, FileError)
ENDS_THE_RUN = (SandboxError, EnvironmentProblem, UsageError, LimitReached)


class ToolResult(NamedTuple):
    """What a call gives the model."""

    text: str
    is_error: bool = False
    decision: Decision = "allowed"
    """Whether the tool was let run, or why not."""


def failure(message: str, decision: Decision = "allowed") -> ToolResult:
    """The result of a call that failed, with a bounded message."""
    return ToolResult(f"Error: {clip(well_formed(message), MAX_RESULT_CHARACTERS)}", True, decision)


class Toolbox:
    """The tools that a run offers, and the one way to call them."""

    def __init__(
        self,
        tools: Mapping[str, Tool],
        command: str,
        settings: Settings,
        warn: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._known = tools
        self.permissions = Permissions(tools, command, settings)
        self.offered = self.permissions.offered
        for name in settings.breakers.keys() - tools.keys():
            known_name(name, "breakers", ["default", *tools])
        store = FallbackStore(breaker_store_at(settings.breaker_store), warn)
        shared, own = (Breakers(settings.breakers, each) for each in (store, MemoryStore()))
        self._breakers: dict[str, Breaker] = {}
        self._retries: dict[str, int] = {}
        for name, tool in self.offered.items():
            policy = settings.breakers.get("default", {}) | settings.breakers.get(name, {})
            self._retries[name] = policy.get("retries", RETRIES) if tool.safe_to_repeat else 0
            self._breakers[name] = (shared if tool.shares_breaker else own)[name]

    @property
    def specs(self) -> list[ToolSpec]:
        return [ToolSpec(t.name, t.description, t.schema) for t in self.offered.values()]

    def scope_of(self, name: str) -> Scope | None:
        return self._known[name].scope if name in self._known else None

    def of_scope(self, scope: Scope) -> "Toolbox":
        """A toolbox with only this scope's tools, behind the same breakers."""
        narrowed = copy.copy(self)
        narrowed.offered = {name: t for name, t in self.offered.items() if t.scope == scope}
        return narrowed

    def without(self, names: Collection[str]) -> "Toolbox":
        """A toolbox that does not offer these tools, behind the same breakers."""
        narrowed = copy.copy(self)
        narrowed.offered = {name: t for name, t in self.offered.items() if name not in names}
        return narrowed

    def call(self, call: ToolCall, context: RunContext) -> ToolResult:
        """Run the call. Whatever goes wrong is its result, unless it ends the run."""
        from .validation import checked_arguments

        tool = self.offered.get(call.name)
        if not call.name:
            return failure(UNREADABLE, "unknown")
        if tool is None:
            is_known = call.name in self._known
            problem = "is not allowed in this run" if is_known else "is no tool"
            message = f"{call.name[:80]!r} {problem}. Use one of: {', '.join(self.offered)}."
            return failure(message, "denied" if is_known else "unknown")
        decision: Decision = "invalid"
        try:
            arguments = checked_arguments(tool, call.arguments)
            decision = "breaker_open"
            with self._breakers[tool.name].calling(ignoring=BAD_CALL + ENDS_THE_RUN):
                decision = "allowed"
                value = self._with_retries(tool, arguments, context)
                text = value if isinstance(value, str) else json.dumps(value, default=str)
        except BAD_CALL as error:
            return failure(str(error), decision)
        except ENDS_THE_RUN:
            raise
        except (BreakerOpen, TimeoutError) as error:
            return failure(f"{tool.name}: {str(error) or 'it timed out'}", decision)
        except (Exception, SystemExit) as error:
            message = f"{tool.name} raised {type(error).__name__}: {error}. Try another way."
            return failure(message, decision)
        return ToolResult(clip(well_formed(text), MAX_RESULT_CHARACTERS))

    def _with_retries(self, tool: Tool, arguments: dict[str, Any], context: RunContext) -> Any:
        for _ in range(self._retries[tool.name]):
            try:
                return _once(tool, arguments, context)
            except (*BAD_CALL, *ENDS_THE_RUN, Abandoned):
                raise
            except Exception as error:
                context.events.emit(ToolRetried(name=tool.name, cause=repr(error)))
        return _once(tool, arguments, context)


def _once(tool: Tool, arguments: dict[str, Any], context: RunContext) -> Any:
    with context.for_one_call() as own:
        return call_within(functools.partial(tool.function, own, **arguments), own.seconds_left)
