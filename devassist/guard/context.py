"""What a guarded agent is given."""

import functools
import importlib
import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ..errors import ToolError
from .breaker import Breaker
from .deadline import Abandoned, call_within
from .outcome import GuardUsage
from .session import Session

if TYPE_CHECKING:
    from anthropic import Anthropic, AsyncAnthropic
    from openai import AsyncOpenAI, OpenAI

Client = TypeVar("Client")


class GuardContext:
    def __init__(
        self, session: Session, tools: Mapping[str, Callable[..., Any]], clients: Sequence[object]
    ) -> None:
        self._session, self._tools, self._clients = session, tools, clients

    @property
    def attempt(self) -> int:
        """From 1."""
        return self._session.attempt

    @property
    def retry_feedback(self) -> str | None:
        """Why the verifiers rejected the last output. None in the first attempt."""
        return self._session.retry_feedback

    @property
    def circuit_breakers(self) -> Mapping[str, Breaker]:
        """By name, made on first use. They outlast the run."""
        return self._session.breakers

    @property
    def usage(self) -> GuardUsage:
        return self._session.usage

    def guarded(self, client: Client) -> Client:
        """A copy of an OpenAI or Anthropic client, sync or async, under this run's caps."""
        from .clients import guarded

        return guarded(client, self._session)

    @functools.cached_property
    def openai(self) -> "OpenAI":
        return cast("OpenAI", self._client("openai", "OpenAI"))

    @functools.cached_property
    def async_openai(self) -> "AsyncOpenAI":
        return cast("AsyncOpenAI", self._client("openai", "AsyncOpenAI"))

    @functools.cached_property
    def anthropic(self) -> "Anthropic":
        return cast("Anthropic", self._client("anthropic", "Anthropic"))

    @functools.cached_property
    def async_anthropic(self) -> "AsyncAnthropic":
        return cast("AsyncAnthropic", self._client("anthropic", "AsyncAnthropic"))

    def call_tool(self, tool: str | Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call a function, or one of the guard's `tools` by name. Await it if it is async."""
        if isinstance(tool, str) and tool not in self._tools:
            raise ToolError(f"{tool!r} is no tool. Use one of: {', '.join(self._tools)}.")
        function = self._tools[tool] if isinstance(tool, str) else tool
        call = functools.partial(function, *args, **kwargs)
        name = tool if isinstance(tool, str) else name_of(tool)
        if _is_async(function):
            return self._awaited(name, call)
        with self._session.tool_call(name):
            if (timeout := self._session.rules.tool_timeout) is None:
                return call()  # In the caller's thread, to which its connections may be tied.
            budget = self._session.budget
            end = budget.seconds + timeout
            try:
                return call_within(call, lambda: min(end - budget.seconds, budget.seconds_left()))
            except Abandoned:
                raise TimeoutError(f"{name} gave no result in {timeout:g} s") from None

    async def _awaited(self, name: str, call: Callable[[], Awaitable[Any]]) -> Any:
        import asyncio

        with self._session.tool_call(name):
            return await asyncio.wait_for(call(), self._session.rules.tool_timeout)

    def _client(self, module: str, name: str) -> Any:
        kind = getattr(importlib.import_module(module), name)
        given = next((client for client in self._clients if isinstance(client, kind)), None)
        return self.guarded(kind() if given is None else given)


def name_of(function: Callable[..., Any]) -> str:
    inner = function.func if isinstance(function, functools.partial) else function
    return str(getattr(inner, "__name__", type(inner).__name__))


def _is_async(function: Callable[..., Any]) -> bool:
    forms = function, inspect.unwrap(function), type(function).__call__
    return any(map(inspect.iscoroutinefunction, forms))
