"""One call of a function tool or an MCP tool, under the tool-call cap and its breaker."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any

from agents import FunctionTool, ModelBehaviorError
from agents.tool import _FailureHandlingFunctionToolInvoker, _FunctionToolInvocationResult

from ...util.errors import ToolError
from ..breaker import BreakerOpen
from ..budget import LimitReached
from .state import AgentRunState

_failures: ContextVar[list[Exception]] = ContextVar("devassist_tool_failures")


def note_failure(error: Exception) -> None:
    """Record a tool's failure that the SDK is about to turn into a message."""
    _failures.get([]).append(error)


async def call_tool(
    state: AgentRunState,
    invoke: Callable[..., Awaitable[_FunctionToolInvocationResult]],
    **call: Any,
) -> _FunctionToolInvocationResult:
    """Invoke a tool as the SDK would, and let its breaker see a failure that the SDK hides."""
    tool: FunctionTool = call["function_tool"]
    name, timeout = tool.qualified_name, state.run.rules.tool_timeout
    failures: list[Exception] = []
    result, raised, token = None, None, _failures.set(failures)
    try:
        with state.unless_stopped(), state.run.tool_call(name):
            began = time.monotonic()
            try:
                async with asyncio.timeout(timeout) as timer:
                    result = await invoke(**call)
            except Exception as error:
                failures.append(error)
                if timer.expired():
                    result = _message(f"{name} gave no result in {timeout:g} s.")
                else:
                    raised = error
            if tool.timeout_seconds and time.monotonic() - began >= tool.timeout_seconds:
                failures.append(TimeoutError())
            if state.limit and failures:  # An agent inside it met the cap; the tool is sound.
                raise LimitReached(state.limit.reason)
            if failures:
                is_misuse = _is_misuse(failures[0], tool, call["arguments"])
                raise ToolError if is_misuse else failures[0]
    except LimitReached:
        raise
    except Exception as error:
        if isinstance(error, BreakerOpen) and not failures:
            return _message(f"{name} is unavailable: {error}. Go on without it.")
        if not failures:
            raise
    finally:
        _failures.reset(token)
    if raised:
        raise raised
    assert result
    return result


def _message(text: str) -> _FunctionToolInvocationResult:
    return _FunctionToolInvocationResult(text, is_sdk_generated_error=True)


def _is_misuse(error: Exception, tool: FunctionTool, arguments: str) -> bool:
    """Whether the model's arguments were at fault."""
    if isinstance(error, ModelBehaviorError):
        return True
    is_wrapped = isinstance(tool.on_invoke_tool, _FailureHandlingFunctionToolInvoker)
    if is_wrapped and tool._mcp_server_ref is None:
        return False  # The SDK has checked them.
    import jsonschema
    import referencing

    try:
        given = json.loads(arguments or "{}")
    except ValueError:
        return True
    # With an empty registry, a remote $ref is not fetched.
    checker = jsonschema.Draft202012Validator(
        tool.params_json_schema, registry=referencing.Registry()
    )
    try:
        return not checker.is_valid(given)
    except Exception:  # The server's schema is broken.
        return False
