"""`Guard`: the caps, breakers, verifiers and traces, around anyone's agent."""

import contextlib
import inspect
import os
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from typing import Any, Self, TypeVar, overload

from ..settings.checking import checked
from .breaker import Breaker, Breakers, BreakerStore
from .breaker_stores import Fallback, breaker_store_at
from .context import GuardContext, name_of
from .outcome import GuardResult
from .rules import Check, options_in, rules_of
from .session import Session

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
        verify: Check | Iterable[Check] = (),
        strict: bool = False,
        breakers: Table | None = None,
        breaker_store: str | BreakerStore = "memory",
        tools: Mapping[str, Callable[..., Any]] | Iterable[Callable[..., Any]] = (),
        clients: Iterable[object] = (),
        on_event: Callable[[dict[str, Any]], None] | None = None,
    ) -> None:
        self._rules = rules_of(locals())
        self._tools = dict(tools) if isinstance(tools, Mapping) else {name_of(t): t for t in tools}
        self._clients, self._on_event = list(clients), on_event
        self._store_faults: deque[str] = deque(maxlen=1)
        store = breaker_store_at(breaker_store) if isinstance(breaker_store, str) else breaker_store
        rows = checked("breakers", dict(breakers or {}), "breakers")
        self._breakers = Breakers(rows, Fallback(store, self._store_faults.append))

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
                    session.judge(output)
        return session.result()

    async def _run_async(self, agent: Callable[[GuardContext], Any]) -> GuardResult[Any]:
        stack = contextlib.ExitStack()
        return await _go_on(agent, stack.enter_context(self._session()), stack, None)

    def _session(self) -> Session:
        """For the adapters too."""
        session = Session(self._rules, self._breakers, self._on_event, self._store_faults)
        session.context = GuardContext(session, self._tools, self._clients)
        return session


async def _go_on(
    agent: Callable[[GuardContext], Any],
    session: Session,
    stack: contextlib.ExitStack,
    begun: Awaitable[Any] | None,
) -> GuardResult[Any]:
    with stack:
        while begun or session.begin_attempt():
            with session.stoppable():
                async with session.in_time():
                    attempt, begun = begun or agent(session.context), None
                    await session.judge_async(await attempt)
            begun = None
    return session.result()
