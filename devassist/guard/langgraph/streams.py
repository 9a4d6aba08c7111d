"""A graph's chunks, attempt after attempt, and then the result."""

from collections.abc import AsyncGenerator, Generator
from dataclasses import dataclass
from typing import Any, Self

from ...util.errors import UsageError
from .._library.guarded_run import GuardedRun
from .._library.result import GuardResult


@dataclass
class StreamState:
    """What a stream and the generator behind it share."""

    run: GuardedRun | None = None
    result: GuardResult[Any] | None = None


class _Stream:
    _state: StreamState

    @property
    def attempt(self) -> int:
        """The attempt that the latest chunk belongs to, from 1."""
        return self._state.run.attempt if self._state.run else 0

    @property
    def result(self) -> GuardResult[Any]:
        """The run's result. Raises `UsageError` until the stream has been read to its end."""
        if self._state.result is None:
            raise UsageError("a stream has a result only once it has been read to its end")
        return self._state.result


class Stream(_Stream):
    """An iterator over a guarded graph's chunks, with `attempt` and `result`."""

    def __init__(self, chunks: Generator[Any, None, None], state: StreamState) -> None:
        self._chunks, self._state = chunks, state

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return next(self._chunks)

    def close(self) -> None:
        """Stop the run early."""
        self._chunks.close()


class AsyncStream(_Stream):
    """An async iterator over a guarded graph's chunks, with `attempt` and `result`."""

    def __init__(self, chunks: AsyncGenerator[Any, None], state: StreamState) -> None:
        self._chunks, self._state = chunks, state

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        return await anext(self._chunks)

    async def aclose(self) -> None:
        """Stop the run early."""
        await self._chunks.aclose()
