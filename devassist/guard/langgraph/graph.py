"""The four ways to run a graph, guarded."""

import contextlib
from collections.abc import AsyncGenerator, Generator
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel

from ...util.errors import UsageError
from .._library.guard import Guard
from .._library.result import GuardResult
from .attempts import Attempts, Feedback, Graph
from .patches import install
from .streams import AsyncStream, Stream, StreamState

_END = object()


def guard_graph(graph: Graph, guard: Guard, *, feedback: Feedback | None = None) -> "GuardedGraph":
    """Put a compiled graph under a guard.

    The result has `invoke`, `ainvoke`, `stream` and `astream`, which take what the graph's own
    take. `feedback(copy_of_input, text)` makes the input of the attempt after a rejected one.
    """
    if not isinstance(graph, Pregel):
        raise UsageError(f"guard_graph needs a compiled graph, not a {type(graph).__name__}")
    install()
    return GuardedGraph(graph, guard, feedback)


class GuardedGraph:
    """A compiled graph under a guard, as `guard_graph` returns it. Each call is one guarded run."""

    def __init__(self, graph: Graph, guard: Guard, feedback: Feedback | None) -> None:
        self._graph, self._guard, self._feedback = graph, guard, feedback

    def invoke(
        self, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> GuardResult[Any]:
        """Run the graph, and again while the verifiers reject its output."""
        with self._guard._new_run() as run:
            attempts = Attempts(run, self._graph, self._feedback, input, config)
            attempts.clear_old_feedback()
            for given in attempts:
                with attempts.stoppable():
                    with attempts.gate.entered():
                        output = self._graph.invoke(*given, **options)
                    attempts.judge(output)
        return run.result()

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> GuardResult[Any]:
        """`invoke`, for a task. It is cancelled at the time cap."""
        with self._guard._new_run() as run:
            attempts = Attempts(run, self._graph, self._feedback, input, config)
            await attempts.clear_old_feedback_async()
            for given in attempts:
                with attempts.stoppable():
                    async with run.in_time():
                        with attempts.gate.entered():
                            output = await self._graph.ainvoke(*given, **options)
                    await attempts.judge_async(output)
        return run.result()

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Stream:
        """Stream the chunks of every attempt.

        Read the stream to its end, then read its `result`.
        """
        state = StreamState()
        return Stream(self._chunks(state, input, config, options), state)

    def astream(
        self, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> AsyncStream:
        """`stream`, for a task."""
        state = StreamState()
        return AsyncStream(self._chunks_async(state, input, config, options), state)

    def _chunks(
        self, state: StreamState, input: Any, config: RunnableConfig | None, options: Any
    ) -> Generator[Any, None, None]:
        with self._guard._new_run() as run:
            state.run = run
            attempts = Attempts(run, self._graph, self._feedback, input, config)
            attempts.clear_old_feedback()
            for given in attempts:
                chunks: Any = self._graph.stream(*given, **options)
                with attempts.stoppable(), contextlib.closing(chunks):
                    while True:
                        # Not across the yield: the reader's own calls are not the graph's.
                        with attempts.gate.entered():
                            chunk = next(chunks, _END)
                        if chunk is _END:
                            break
                        yield chunk
                    attempts.judge(attempts.streamed_output)
        state.result = run.result()

    async def _chunks_async(
        self, state: StreamState, input: Any, config: RunnableConfig | None, options: Any
    ) -> AsyncGenerator[Any, None]:
        with self._guard._new_run() as run:
            state.run = run
            attempts = Attempts(run, self._graph, self._feedback, input, config)
            await attempts.clear_old_feedback_async()
            for given in attempts:
                chunks: Any = self._graph.astream(*given, **options)
                with attempts.stoppable():
                    async with contextlib.aclosing(chunks):
                        while True:
                            # Not across the yield, where the timer would cancel the reader.
                            async with run.in_time():
                                with attempts.gate.entered():
                                    chunk = await anext(chunks, _END)
                            if chunk is _END:
                                break
                            yield chunk
                    await attempts.judge_async(attempts.streamed_output)
        state.result = run.result()
