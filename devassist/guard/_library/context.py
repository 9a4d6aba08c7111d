"""What a guarded agent is given."""

import contextlib
import functools
import importlib
import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ...util.errors import ToolError, UsageError
from ...util.timeouts import Abandoned, call_within
from ..breaker import Breaker
from .guarded_run import GuardedRun
from .result import GuardUsage

if TYPE_CHECKING:
    from anthropic import Anthropic, AsyncAnthropic
    from openai import AsyncOpenAI, OpenAI

Client = TypeVar("Client")


class GuardContext:
    """A guarded agent's access to its run: clients and tools under the caps, and feedback."""

    def __init__(
        self,
        run: GuardedRun,
        tools: Mapping[str, Callable[..., Any]],
        clients: Sequence[object],
    ) -> None:
        self._run, self._tools, self._clients = run, tools, clients

    @property
    def attempt(self) -> int:
        """The number of this attempt, from 1."""
        return self._run.attempt

    @property
    def retry_feedback(self) -> str | None:
        """Why the verifiers rejected the last output. None in the first attempt."""
        return self._run.retry_feedback

    @property
    def circuit_breakers(self) -> Mapping[str, Breaker]:
        """The guard's breakers by name, made on first use. They outlast the run."""
        return self._run.breakers

    @property
    def usage(self) -> GuardUsage:
        """What the run has used so far."""
        return self._run.usage

    def guarded(self, client: Client) -> Client:
        """A copy of an OpenAI or Anthropic client, sync or async, under this run's caps."""
        from .clients import guarded

        return guarded(client, self._run)

    @functools.cached_property
    def openai(self) -> "OpenAI":
        """A guarded `OpenAI`: a copy of the one in `clients`, or else made from the environment."""
        return cast("OpenAI", self._client("openai", "OpenAI"))

    @functools.cached_property
    def async_openai(self) -> "AsyncOpenAI":
        """A guarded `AsyncOpenAI`, found as `openai` is."""
        return cast("AsyncOpenAI", self._client("openai", "AsyncOpenAI"))

    @functools.cached_property
    def anthropic(self) -> "Anthropic":
        """A guarded `Anthropic`, found as `openai` is."""
        return cast("Anthropic", self._client("anthropic", "Anthropic"))

    @functools.cached_property
    def async_anthropic(self) -> "AsyncAnthropic":
        """A guarded `AsyncAnthropic`, found as `openai` is."""
        return cast("AsyncAnthropic", self._client("anthropic", "AsyncAnthropic"))

    def call_tool(self, tool: str | Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call a function, or one of the guard's `tools` by name. Await it if it is async.

        Raises `LimitReached` at a cap, and `BreakerOpen` while the tool's breaker is open.
        """
        if isinstance(tool, str) and tool not in self._tools:
            raise ToolError(f"{tool!r} is no tool. Use one of: {', '.join(self._tools)}.")
        function = self._tools[tool] if isinstance(tool, str) else tool
        call = functools.partial(function, *args, **kwargs)
        name = tool if isinstance(tool, str) else self._breaker_name(tool)
        if _is_async(function):
            return self._awaited(name, call)
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._run.tool_call(name))
            result = self._called(name, call)
            if inspect.isawaitable(result):  # A lambda or a wrapper around an async function.
                return self._finished(stack.pop_all(), result)
            return result

    def _called(self, name: str, call: Callable[[], Any]) -> Any:
        run = self._run
        if (timeout := run.rules.tool_timeout) is None:
            return call()  # In the caller's thread, to which its connections may be tied.
        end = run.budget.seconds + timeout
        try:
            # In a list, so that an awaitable is left for the caller's own loop.
            return call_within(
                lambda: [call()], lambda: min(end - run.budget.seconds, run.seconds_left())
            )[0]
        except Abandoned:
            raise TimeoutError(f"{name} gave no result in {timeout:g} s") from None

    async def _awaited(self, name: str, call: Callable[[], Awaitable[Any]]) -> Any:
        with self._run.tool_call(name):
            return await self._within_timeout(call())

    async def _finished(self, stack: contextlib.ExitStack, begun: Awaitable[Any]) -> Any:
        with stack:
            return await self._within_timeout(begun)

    def _within_timeout(self, call: Awaitable[Any]) -> Awaitable[Any]:
        import asyncio

        return asyncio.wait_for(call, self._run.rules.tool_timeout)

    def _breaker_name(self, function: Callable[..., Any]) -> str:
        given = (name for name, tool in self._tools.items() if tool == function)
        return next(given, None) or _qualified_name(function)

    def _client(self, module: str, name: str) -> Any:
        sdk = importlib.import_module(module)
        twin = name.removeprefix("Async") if name.startswith("Async") else f"Async{name}"
        for client in self._clients:
            if isinstance(client, getattr(sdk, name)):
                return self.guarded(client)
        if any(isinstance(client, getattr(sdk, twin)) for client in self._clients):
            # One made from the environment would have another endpoint and key.
            raise UsageError(f"clients has an {twin} but no {name}; add one with the same settings")
        return self.guarded(getattr(sdk, name)())


def name_of(function: Callable[..., Any]) -> str:
    """The plain name of any callable."""
    inner = function.func if isinstance(function, functools.partial) else function
    return str(getattr(inner, "__name__", type(inner).__name__))


def _qualified_name(function: Any) -> str:
    """A name that holds a method's class or a lambda's place, and is the same in every process."""
    function = function.func if isinstance(function, functools.partial) else function
    name, owner = name_of(function), getattr(function, "__self__", None)
    if name == "<lambda>":
        code = inspect.unwrap(function).__code__
        column = next((start for _, _, start, _ in code.co_positions() if start), 0)
        return f"{function.__module__}.lambda:{code.co_firstlineno}:{column}"
    if owner is not None and not inspect.ismodule(owner):
        return f"{(owner if isinstance(owner, type) else type(owner)).__name__}.{name}"
    scope = getattr(function, "__qualname__", "").split(".")[-2:-1]
    return name if scope == ["<locals>"] else ".".join([*scope, name])


def _is_async(function: Callable[..., Any]) -> bool:
    forms = function, inspect.unwrap(function), type(function).__call__
    return any(map(inspect.iscoroutinefunction, forms))
