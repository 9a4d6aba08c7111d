"""`Runner`'s three methods, under a guard."""

import asyncio
import contextlib
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal

from agents import (
    Agent,
    MaxTurnsExceeded,
    Runner,
    RunResult,
    RunResultStreaming,
    RunState,
    StreamEvent,
    TResponseInputItem,
)

from .._library.guard import Guard
from .._library.result import GuardResult
from .patches import guarding, install
from .state import AgentRunState

Input = str | list[TResponseInputItem] | RunState[Any]
Result = RunResult | RunResultStreaming
Arguments = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class GuardedRunResult(GuardResult[Any]):
    """A `GuardResult` whose `output` is the agent's final output.

    Its `stop_reason` may also be `max_turns`, `interrupted` or `cancelled`.
    """

    run_result: Result | None = None
    """The SDK's own result, of the last attempt that returned one."""


class GuardedRunner:
    """`agents.Runner` under a guard.

    Each method takes the same arguments, the options by keyword.
    """

    def __init__(self, guard: Guard) -> None:
        install()
        self._guard = guard

    async def run(
        self, starting_agent: Agent[Any], input: Input, **options: Any
    ) -> GuardedRunResult:
        """Run the agent, and again while the verifiers reject its final output."""
        arguments = options | {"starting_agent": starting_agent, "input": input}
        return await _attempts(self._guard, arguments, lambda given, _: Runner.run(**given))

    def run_sync(
        self, starting_agent: Agent[Any], input: Input, **options: Any
    ) -> GuardedRunResult:
        """`run`, for a caller that has no running event loop."""
        loop = _idle_loop()
        task = loop.create_task(self.run(starting_agent, input, **options))
        try:
            return loop.run_until_complete(task)
        finally:
            if task.cancel():  # Ctrl-C.
                loop.run_until_complete(asyncio.wait([task]))

    def run_streamed(
        self, starting_agent: Agent[Any], input: Input, **options: Any
    ) -> "GuardedStream":
        """Start a streamed run. It begins at once, so this needs a running event loop."""
        arguments = options | {"starting_agent": starting_agent, "input": input}
        return GuardedStream(self._guard, arguments)


class GuardedStream:
    """A streamed run under way, as `GuardedRunner.run_streamed` returns it."""

    def __init__(self, guard: Guard, arguments: Arguments) -> None:
        loop = asyncio.get_running_loop()
        self.attempt = 1
        """The attempt of the latest event. When it rises, the answer before was rejected."""
        self._events: asyncio.Queue[tuple[int, StreamEvent] | None] = asyncio.Queue()
        self._current: RunResultStreaming | None = None
        self._is_cancelled = False
        self._check: asyncio.Timeout | None = None
        self._task = loop.create_task(_attempts(guard, arguments, self._stream, self._checking))
        self._task.add_done_callback(lambda _: self._events.put_nowait(None))

    async def stream_events(self) -> AsyncIterator[StreamEvent]:
        """The SDK's events, of every attempt. At a cap they just end."""
        try:
            while item := await self._events.get():
                self.attempt, event = item
                yield event
        except asyncio.CancelledError:
            self.cancel()
            raise
        self._events.put_nowait(None)  # For a later reader.
        await self.result()

    async def result(self) -> GuardedRunResult:
        """Wait for the run to end, whether or not its events are read.

        To give up waiting does not end the run; `cancel` does.
        """
        return await asyncio.shield(self._task)

    def cancel(self, mode: Literal["immediate", "after_turn"] = "immediate") -> None:
        """End the run as `cancelled`, at once or after the current turn."""
        self._is_cancelled = True
        if self._current:
            self._current.cancel(mode)
        if self._check and not self._check.expired():
            self._check.reschedule(0)

    @contextlib.asynccontextmanager
    async def _checking(self) -> AsyncIterator[None]:
        """Let `cancel` stop the verifiers that run inside."""
        try:
            async with asyncio.timeout(None) as self._check:
                yield
        except TimeoutError:
            if not self._is_cancelled:
                raise
        finally:
            self._check = None
        if self._is_cancelled:
            raise _Cancelled(None)

    async def _stream(self, arguments: Arguments, attempt: int) -> Result:
        if self._is_cancelled:
            raise _Cancelled(None)
        self._current = stream = Runner.run_streamed(**arguments)
        try:
            async for event in stream.stream_events():
                self._events.put_nowait((attempt, event))
                await asyncio.sleep(0)  # The reader may want to cancel before the next turn.
        except BaseException:
            stream.cancel()
            raise
        finally:
            self._current = None
        if self._is_cancelled:
            raise _Cancelled(stream)
        return stream


class _Cancelled(Exception):
    def __init__(self, stream: RunResultStreaming | None) -> None:
        self.stream = stream


async def _attempts(
    guard: Guard,
    arguments: Arguments,
    start: Callable[[Arguments, int], Awaitable[Result]],
    checking: Callable[[], contextlib.AbstractAsyncContextManager[None]] = contextlib.nullcontext,
) -> GuardedRunResult:
    result: Result | None = None
    with guard._new_run() as run, guarding(state := AgentRunState(run)):
        while run.begin_attempt():
            if result and run.retry_feedback:
                arguments = _with_feedback(arguments, result, run.retry_feedback)
            with run.stoppable():
                async with run.in_time():
                    try:
                        result = await start(arguments, run.attempt)
                        if result.interruptions:
                            run.end("interrupted")
                        else:
                            async with checking():
                                await run.judge_async(result.final_output)
                    except _Cancelled as cancelled:
                        result = cancelled.stream or result
                        run.end("cancelled")
                    except Exception as error:
                        if state.limit:
                            raise state.limit from None
                        if not isinstance(error, MaxTurnsExceeded):
                            raise
                        run.end("max_turns")
                    if state.limit:
                        raise state.limit
    return GuardedRunResult(**vars(run.result()), run_result=result)


def _with_feedback(arguments: Arguments, result: Result, feedback: str) -> Arguments:
    """The next attempt's arguments. The agent that answered goes on, so no tool need run twice."""
    message = {"role": "user", "content": feedback}
    changes: Arguments = {"starting_agent": result.last_agent, "input": [message]}
    if isinstance(arguments["input"], RunState):
        changes["context"] = result.context_wrapper.context
    is_chained = arguments.get("previous_response_id") or arguments.get("auto_previous_response_id")
    is_stored = arguments.get("conversation_id") and result.last_response_id
    if is_chained and result.last_response_id:
        changes["previous_response_id"] = result.last_response_id
    elif arguments.get("session") is None and not is_stored:  # These hold the history already.
        changes["input"] = [*result.to_input_list(mode="normalized"), message]
    return arguments | changes


def _idle_loop() -> asyncio.AbstractEventLoop:
    """The thread's lasting loop, as `Runner.run_sync` uses: clients' connections are tied to it."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        try:
            loop = asyncio.get_event_loop()
        except RuntimeError:
            loop = None
    if loop is None or loop.is_closed():
        asyncio.set_event_loop(loop := asyncio.new_event_loop())
    if loop.is_running():
        raise RuntimeError("run_sync cannot be called in a running event loop; await run instead")
    return loop
