"""`Guard`: the caps, breakers, verifiers and traces, around anyone's agent."""

import contextlib
import inspect
import os
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from typing import Any, Self, TypeVar, overload

from ...util.errors import UsageError
from ..breaker import Breaker, Breakers, BreakerStore
from ..breaker_stores import FallbackStore, breaker_store_at
from .context import GuardContext, name_of
from .guarded_run import GuardedRun, log
from .result import GuardResult
from .rules import Check, checked_rules, checked_table, one_or_many, read_options

T = TypeVar("T")
Table = Mapping[str, Mapping[str, float]]


class Guard:
    """Caps, circuit breakers, verifiers and traces around any agent.

    Each run has a budget of its own, and all share the breakers. A bad setting raises `UsageError`.
    docs/library.md describes each argument.
    """

    def __init__(
        self,
        *,
        max_cost: float | None = None,
        max_tokens: int | None = None,
        max_seconds: float | None = None,
        max_tool_calls: int | None = None,
        max_model_calls: int | None = None,
        max_reply_tokens: int | None = None,
        max_attempts: int = 3,
        tool_timeout: float | None = None,
        prices: Table | None = None,
        verify: Check | Iterable[Check] | None = (),
        strict: bool = False,
        breakers: Table | None = None,
        breaker_store: str | os.PathLike[str] | BreakerStore = "memory",
        tools: Mapping[str, Callable[..., Any]] | Iterable[Callable[..., Any]] = (),
        clients: Iterable[object] | object = (),
        on_event: Callable[[dict[str, Any]], None] | None = None,
    ) -> None:
        numbers = {
            "max_cost": max_cost,
            "max_tokens": max_tokens,
            "max_seconds": max_seconds,
            "max_tool_calls": max_tool_calls,
            "max_model_calls": max_model_calls,
            "max_reply_tokens": max_reply_tokens,
            "max_attempts": max_attempts,
            "tool_timeout": tool_timeout,
        }
        self._rules = checked_rules(numbers, prices, verify, strict)
        self._tools, self._clients = _tools_in(tools), _clients_in(clients)
        if not (on_event is None or callable(on_event)):
            raise UsageError("on_event must be a function")
        self._on_event = on_event
        self._running: set[GuardedRun] = set()
        self._logged = ""
        store = FallbackStore(_store_of(breaker_store), self._warn)
        self._breakers = Breakers(checked_table("breakers", breakers), store)

    @classmethod
    def from_config(cls, path: str | os.PathLike[str], **overrides: Any) -> Self:
        """Make a guard from a TOML or YAML file whose keys are the arguments' names."""
        return cls(**read_options(path) | overrides)

    @property
    def circuit_breakers(self) -> Mapping[str, Breaker]:
        """The breakers by name, each made on first use."""
        return self._breakers

    @overload
    def run(  # type: ignore[overload-overlap]
        self, agent: Callable[[GuardContext], Awaitable[T]]
    ) -> Coroutine[Any, Any, GuardResult[T]]: ...

    @overload
    def run(self, agent: Callable[[GuardContext], T]) -> GuardResult[T]: ...

    def run(self, agent: Callable[[GuardContext], Any]) -> Any:
        """Call `agent(context)`, and again while the verifiers reject what it returns.

        Await the result if the agent is async. The agent's own exceptions pass through.
        """
        if inspect.iscoroutinefunction(agent):
            return self._run_async(agent)
        with contextlib.ExitStack() as stack:
            run = stack.enter_context(self._new_run())
            while run.begin_attempt():
                with run.stoppable():
                    output = agent(run.context)
                    if inspect.isawaitable(output):  # A lambda around an async function.
                        return _attempts_async(agent, run, stack.pop_all(), output)
                    run.judge(_reject_generator(output))
        return run.result()

    async def _run_async(self, agent: Callable[[GuardContext], Any]) -> GuardResult[Any]:
        stack = contextlib.ExitStack()
        return await _attempts_async(agent, stack.enter_context(self._new_run()), stack, None)

    def _new_run(self) -> GuardedRun:
        """A run that has yet to be entered. The adapters use it too."""
        run = GuardedRun(self._rules, self._breakers, self._on_event, self._running)
        run.context = GuardContext(run, self._tools, self._clients)
        return run

    def _warn(self, message: str) -> None:
        """Warn every run under way or, with none, the log."""
        for run in (running := list(self._running)):
            run.events.warn(message)
        if not running and message != self._logged:
            self._logged = message
            log.warning("%s", message)


def _tools_in(given: Any) -> dict[str, Callable[..., Any]]:
    named = (
        given.items()
        if isinstance(given, Mapping)
        else [(name_of(t), t) for t in one_or_many(given)]
    )
    tools: dict[str, Callable[..., Any]] = {}
    for name, tool in named:
        if not callable(tool):
            raise UsageError(f"tools must be functions, not {type(tool).__name__}")
        if tools.setdefault(name, tool) != tool:
            raise UsageError(f"two tools are called {name}; pass a dict that names each")
    return tools


def _clients_in(given: object) -> list[object]:
    for client in (clients := one_or_many(given)):
        from .clients import check_client

        check_client(client)
    return clients


def _store_of(given: str | os.PathLike[str] | BreakerStore | None) -> BreakerStore:
    if isinstance(given, os.PathLike):
        return breaker_store_at(f"sqlite:{os.fspath(given)}")
    if given is None or isinstance(given, str):
        return breaker_store_at("memory" if given is None else given)
    if isinstance(given, dict | set) or not hasattr(given, "update"):
        raise UsageError("breaker_store must be an address, a path or a BreakerStore")
    return given


def _reject_generator(output: object) -> object:
    if inspect.isgenerator(output) or inspect.isasyncgen(output):
        raise UsageError(
            "the agent gave a generator, which would run after the guard; return a value"
        )
    return output


async def _attempts_async(
    agent: Callable[[GuardContext], Any],
    run: GuardedRun,
    stack: contextlib.ExitStack,
    begun: Awaitable[Any] | None,
) -> GuardResult[Any]:
    """Make an async agent's attempts. `begun` is the first, if it has been started."""
    with stack:
        while begun or run.begin_attempt():
            with run.stoppable():
                async with run.in_time():
                    attempt, begun = begun or agent(run.context), None
                    await run.judge_async(_reject_generator(await attempt))
            begun = None
    return run.result()
