"""Calling a tool: permission, validation, its breaker, its time-out and a bounded result."""

import functools
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from devassist_sandbox import FileError, SandboxError

from ..errors import EnvironmentProblem, ToolError, UsageError
from ..guard.breaker import Breaker, BreakerOpen, BreakerPolicy
from ..guard.budget import LimitReached
from ..guard.deadline import Abandoned, call_within
from ..models.protocol import ToolCall, ToolSpec
from ..settings.checking import known_name
from ..settings.schema import Settings
from ..text import clip, well_formed
from .definition import Tool
from .permissions import Permissions
from .run_context import RunContext

MAX_RESULT_CHARACTERS = 20_000
RETRIES = 2
BAD_CALL = (ToolError, FileError)
ENDS_THE_RUN = (SandboxError, EnvironmentProblem, UsageError, LimitReached)


class ToolResult(NamedTuple):
    text: str
    is_error: bool = False


def failure(message: str) -> ToolResult:
    return ToolResult(f"Error: {clip(well_formed(message), MAX_RESULT_CHARACTERS)}", True)


class Toolbox:
    def __init__(self, tools: Mapping[str, Tool], command: str, settings: Settings) -> None:
        self._known = tools
        self.permissions = Permissions(tools, command, settings)
        self.offered = self.permissions.offered
        self.specs = [ToolSpec(t.name, t.description, t.schema) for t in self.offered.values()]
        for name in settings.breakers.keys() - tools.keys():
            known_name(name, "breakers", ["default", *tools])
        self._breakers: dict[str, Breaker] = {}
        self._retries: dict[str, int] = {}
        for name, tool in self.offered.items():
            policy = settings.breakers.get("default", {}) | settings.breakers.get(name, {})
            self._retries[name] = policy.pop("retries", RETRIES) * tool.safe_to_repeat
            self._breakers[name] = Breaker(BreakerPolicy(**policy))

    def call(self, call: ToolCall, context: RunContext) -> ToolResult:
        """Whatever goes wrong with the call goes back to the model. A dead sandbox cannot."""
        from .validation import checked_arguments

        tool = self.offered.get(call.name)
        if tool is None:
            problem = "is not allowed in this run" if call.name in self._known else "is no tool"
            return failure(f"{call.name[:80]!r} {problem}. Use one of: {', '.join(self.offered)}.")
        try:
            arguments = checked_arguments(tool, call.arguments)
            with self._breakers[tool.name].calling(ignoring=BAD_CALL + ENDS_THE_RUN):
                value = self._with_retries(tool, arguments, context)
                text = value if isinstance(value, str) else json.dumps(value, default=str)
        except BAD_CALL as error:
            return failure(str(error))
        except ENDS_THE_RUN:
            raise
        except (BreakerOpen, TimeoutError) as error:
            return failure(f"{tool.name}: {str(error) or 'it timed out'}")
        except (Exception, SystemExit) as error:
            return failure(f"{tool.name} raised {type(error).__name__}: {error}. Try another way.")
        return ToolResult(clip(well_formed(text), MAX_RESULT_CHARACTERS))

    def _with_retries(self, tool: Tool, arguments: dict[str, Any], context: RunContext) -> Any:
        for _ in range(self._retries[tool.name]):
            try:
                return _once(tool, arguments, context)
            except (*BAD_CALL, *ENDS_THE_RUN, Abandoned):
                raise
            except Exception as error:
                context.events.emit("tool_retry", name=tool.name, cause=repr(error))
        return _once(tool, arguments, context)


def _once(tool: Tool, arguments: dict[str, Any], context: RunContext) -> Any:
    with context.for_one_call() as lease:
        return call_within(functools.partial(tool.function, lease, **arguments), lease.seconds_left)
