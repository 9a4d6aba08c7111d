"""`Guard`: the caps, breakers, verifiers and traces, around anyone's agent."""

import contextlib
import inspect
import os
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from typing import Any, Self, TypeVar, overload

from ...util.errors import UsageError
from ..breaker import Breaker, Breakers, BreakerStore
from ..breaker_stores import Fallback, breaker_store_at
from .context import GuardContext, name_of
from .guarded_run import GuardedRun, log
from .result import GuardResult
from .rules import Check, one_or_many, options_in, rows_of, rules_of

T = TypeVar("T")
Table = Mapping[str, Mapping[str, float]]


class Guard:
    """Each run has a budget of its own. The breakers are shared by all. A bad setting raises `UsageError`."""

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
        self._rules = rules_of(locals())
        self._tools, self._clients = _tools_in(tools), _clients_in(clients)
        if not (on_event is None or callable(on_event)):
            raise UsageError("on_event must be a function")
        self._on_event = on_event
        self._running: set[GuardedRun] = set()
        self._logged = ""
        store = Fallback(_store_of(breaker_store), self._warn)
        self._breakers = Breakers(rows_of("breakers", breakers), store)

    @classmethod
    def from_config(cls, path: str | os.PathLike[str], **overrides: Any) -> Self:
        """From a TOML or YAML file whose keys are the arguments' names."""
        return cls(**options_in(path) | overrides)

    @property
    def circuit_breakers(self) -> Mapping[str, Breaker]:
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
            session = stack.enter_context(self._session())
            while session.begin_attempt():
                with session.stoppable():
                    output = agent(session.context)
                    if inspect.isawaitable(output):  # A lambda around an async function.
                        return _go_on(agent, session, stack.pop_all(), output)
                    session.judge(_finished(output))
        return session.result()

    async def _run_async(self, agent: Callable[[GuardContext], Any]) -> GuardResult[Any]:
        stack = contextlib.ExitStack()
        return await _go_on(agent, stack.enter_context(self._session()), stack, None)

    def _session(self) -> GuardedRun:
        """For the adapters too."""
        session = GuardedRun(self._rules, self._breakers, self._on_event, self._running)
        session.context = GuardContext(session, self._tools, self._clients)
        return session

    def _warn(self, message: str) -> None:
        """Every run under way is told. With none, it is only logged."""
        for session in (running := list(self._running)):
            session.events.warn(message)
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


def _finished(output: object) -> object:
    if inspect.isgenerator(output) or inspect.isasyncgen(output):
        raise UsageError(
            "the agent gave a generator, which would run after the guard; return a value"
        )
    return output


async def _go_on(
    agent: Callable[[GuardContext], Any],
    session: GuardedRun,
    stack: contextlib.ExitStack,
    begun: Awaitable[Any] | None,
) -> GuardResult[Any]:
    with stack:
        while begun or session.begin_attempt():
            with session.stoppable():
                async with session.in_time():
                    attempt, begun = begun or agent(session.context), None
                    await session.judge_async(_finished(await attempt))
            begun = None
    return session.result()
