"""Wrappers for `BaseTool`. They are inside `ToolNode`, so they see a failure before it does."""

import contextlib
import functools
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp
from pydantic import ValidationError

from ...util.errors import ToolError
from .gate import AttemptGate, gates_of

Method = Callable[..., Any]


class ReportedFailure(Exception):
    """Shows the breaker a failure that the tool gave as its result."""


class ExcusedFailure(ToolError):
    """Takes an interrupt, or the model's bad arguments, past the breaker uncounted."""


def run(original: Method) -> Method:
    """Wrap `BaseTool.run`."""

    def guarded(self: BaseTool, *args: Any, **options: Any) -> Any:
        call: Callable[[], Any] = functools.partial(original, self, *args, **options)
        for gate in reversed(gates_of(options.get("callbacks"))):
            call = functools.partial(_call, gate, self.name, call)
        return call()

    return guarded


def arun(original: Method) -> Method:
    """Wrap `BaseTool.arun`."""

    async def guarded(self: BaseTool, *args: Any, **options: Any) -> Any:
        call: Callable[[], Any] = functools.partial(original, self, *args, **options)
        for gate in reversed(gates_of(options.get("callbacks"))):
            call = functools.partial(_call_async, gate, self.name, call)
        return await call()

    return guarded


def _call(gate: AttemptGate, name: str, call: Callable[[], Any]) -> Any:
    def tool() -> Any:
        with _excused_failures():
            return _unless_failed(call())

    tool.__name__ = name
    try:
        with gate.guarding():
            return gate.run.context.call_tool(tool)
    except (ReportedFailure, ExcusedFailure) as carrier:
        outcome = carrier.__cause__ or carrier.args[0]
    return _delivered(outcome)


async def _call_async(gate: AttemptGate, name: str, call: Callable[[], Awaitable[Any]]) -> Any:
    async def tool() -> Any:
        with _excused_failures():
            return _unless_failed(await call())

    tool.__name__ = name
    try:
        with gate.guarding():
            return await gate.run.context.call_tool(tool)
    except (ReportedFailure, ExcusedFailure) as carrier:
        outcome = carrier.__cause__ or carrier.args[0]
    return _delivered(outcome)


@contextlib.contextmanager
def _excused_failures() -> Iterator[None]:
    try:
        yield
    except (GraphBubbleUp, ValidationError) as error:
        raise ExcusedFailure(type(error).__name__) from error


def _unless_failed(result: object) -> object:
    if isinstance(result, ToolMessage) and result.status == "error":
        raise ReportedFailure(result)
    return result


def _delivered(outcome: object) -> object:
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome
