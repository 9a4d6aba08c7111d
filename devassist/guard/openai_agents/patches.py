"""The four private functions of the SDK that are wrapped. Outside a guarded run they do as before.

Its hooks cannot lower a reply's limit, skip a tool or see a failure. Guarded copies of the agents
would miss those that tools and guardrails run, and those of a resumed run.
"""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import agents
from agents.mcp.util import MCPUtil
from agents.run_internal import run_loop, tool_execution

from .model import GuardedModel
from .state import AgentRunState
from .tools import call_tool, note_failure

_current: ContextVar[AgentRunState | None] = ContextVar("devassist_guarded_run", default=None)
_installing = threading.Lock()


@contextlib.contextmanager
def guarding(state: AgentRunState) -> Iterator[None]:
    """Guard this task, and the tasks and threads that the SDK starts from it."""
    token = _current.set(state)
    try:
        yield
    finally:
        _current.reset(token)


def _model(
    state: AgentRunState, original: Callable[..., Any], *args: Any, **kwargs: Any
) -> GuardedModel:
    return GuardedModel(original(*args, **kwargs), state)


def _tool_failed(state: AgentRunState, original: Callable[..., Any], **kwargs: Any) -> Any:
    note_failure(kwargs["error"])
    return original(**kwargs)


def _mcp_answered(state: AgentRunState, original: Callable[..., Any], **kwargs: Any) -> Any:
    result = kwargs["result"]
    if getattr(result, "is_error", None) or getattr(result, "isError", None):  # mcp 2, mcp 1.
        note_failure(RuntimeError("the MCP server reported an error"))
    return original(**kwargs)


def _wrap(owner: object, name: str, guarded: Callable[..., Any]) -> None:
    if (original := getattr(owner, name, None)) is None:
        raise ImportError(
            f"openai-agents {agents.__version__} cannot be guarded: it has no {name}. Use 0.28."
        )

    @functools.wraps(original)
    def either(*args: Any, **kwargs: Any) -> Any:
        state = _current.get()
        return guarded(state, original, *args, **kwargs) if state else original(*args, **kwargs)

    setattr(owner, name, either)


def install() -> None:
    """Wrap the SDK's functions, once. Raises `ImportError` if it lacks one."""
    with _installing:  # Wrapped twice, each call would be counted twice.
        _install()


@functools.cache
def _install() -> None:
    _wrap(run_loop, "get_model", _model)
    _wrap(tool_execution, "_invoke_function_tool_with_metadata", call_tool)
    _wrap(agents.tool, "maybe_invoke_function_tool_failure_error_function", _tool_failed)
    _wrap(MCPUtil, "_extract_custom_data", _mcp_answered)
