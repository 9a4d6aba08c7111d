"""The reservations and the booking of one call to a chat model."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.messages.ai import UsageMetadata, add_usage

from ...messages import TokenUsage
from .._library.bodies import table
from .._library.model_calls import ModelCall
from .._library.retries import Retries
from .gate import AttemptGate, ModelRequestState, bound_to, sending
from .request import ChatRequest

ABOUT_THE_RUN = ("tags", "metadata", "run_name", "run_id")
AT_THE_LIMIT = ("length", "max_tokens", "max_output_tokens")


class MeteredCall:
    """One call of a model's method. Each try holds room for each prompt, under each guard."""

    def __init__(
        self,
        gates: list[AttemptGate],
        model: BaseChatModel,
        prompts: Sequence[Sequence[BaseMessage]],
        options: dict[str, Any],
    ) -> None:
        self._gates = gates
        self._about = {name: options.pop(name) for name in ABOUT_THE_RUN if name in options}
        self._request = ChatRequest(model, options)
        self._planned = [self._request.planned(prompt, self._cannot_bound) for prompt in prompts]
        self._retries = Retries(self._request.retries)
        self._backoff = 0.0

    @contextlib.contextmanager
    def one_try(self) -> Iterator[None]:
        """Book what is reserved inside, and swallow a failure that is worth another try."""
        self._calls: list[tuple[AttemptGate, int, ModelCall]] = []
        self._usage: dict[int, UsageMetadata] = {}
        self._cached: set[int] = set()
        self._cut: set[int] = set()
        self._sent = ModelRequestState()
        try:
            yield
        except BaseException as error:
            self._book_failure(error)
            if self._sent.has_begun or not isinstance(error, Exception):
                raise
            self._backoff = self._backoff_after(error)
        else:
            for gate, prompt, call in self._calls:
                self._book(gate, prompt, call)

    def reserve(self) -> tuple[BaseChatModel, dict[str, Any]]:
        """Reserve one try, after any back-off, and return the model to call with its options."""
        if self._backoff:
            time.sleep(self._backoff)
        for gate, (prompt, planned) in itertools.product(self._gates, enumerate(self._planned)):
            with gate.guarding():
                self._hold(gate, prompt, gate.run.begin_model_call(planned))
        return self._granted()

    async def reserve_async(self) -> tuple[BaseChatModel, dict[str, Any]]:
        """`reserve`, for a task."""
        if self._backoff:
            await asyncio.sleep(self._backoff)
        for gate, (prompt, planned) in itertools.product(self._gates, enumerate(self._planned)):
            with gate.guarding():
                self._hold(gate, prompt, await gate.run.begin_model_call_async(planned))
        return self._granted()

    def sending(self) -> contextlib.AbstractContextManager[None]:
        """Mark the model's own code as metered.

        Never hold it across a yield to a stream's reader.
        """
        return bound_to(sending, self._sent)

    def next_chunk(self, chunks: Iterator[BaseMessage]) -> BaseMessage | None:
        """Read and count a stream's next chunk. Returns None at its end."""
        self._resume()
        with self.sending():
            return self._handed_over(next(chunks, None))

    async def next_chunk_async(self, chunks: AsyncIterator[BaseMessage]) -> BaseMessage | None:
        """`next_chunk`, for a task."""
        self._resume()
        with self.sending():
            return self._handed_over(await anext(chunks, None))

    def count_all(self, result: Any) -> Any:
        """Note the usage in a result of `generate`, and return the result."""
        for prompt, replies in enumerate(result.generations):
            if any(_stopped_at_limit(reply.message) for reply in replies):
                self._cut.add(prompt)
            for reply in replies[:1]:  # Each of `n` replies carries the usage of all.
                self._count(reply.message, prompt)
                # LangChain marks a hit so, but on an object that a paid reply may share.
                usage = getattr(reply.message, "usage_metadata", None) or {}
                looks_cached = not usage or usage.get("total_cost") == 0
                if looks_cached and len(self._cached) < self._sent.cache_hits:
                    self._cached.add(prompt)
        return result

    def _count(self, message: BaseMessage, prompt: int = 0) -> None:
        self._sent.has_begun = True
        if usage := getattr(message, "usage_metadata", None):
            self._usage[prompt] = add_usage(self._usage.get(prompt), usage)
        if _stopped_at_limit(message):
            self._cut.add(prompt)

    def _handed_over(self, chunk: BaseMessage | None) -> BaseMessage | None:
        """Count a chunk, and mark the calls as paused while the reader has it."""
        if chunk is not None:
            self._count(chunk)
            for _, _, call in self._calls:
                call.progress.pause()
        return chunk

    def _resume(self) -> None:
        for _, _, call in self._calls:
            call.progress.resume()

    def _hold(self, gate: AttemptGate, prompt: int, call: ModelCall) -> None:
        self._calls.append((gate, prompt, call))
        call.progress.pause()  # It is not sent until the others have their room too.
        gate.check()  # Another branch may have met a cap while this one waited.

    def _cannot_bound(self, what: str) -> None:
        for gate in self._gates:
            gate.run.cannot_bound(what)

    def _book(self, gate: AttemptGate, prompt: int, call: ModelCall) -> None:
        usage = _token_usage(self._usage.get(prompt))
        if prompt in self._cached:
            call.answered_from_cache()
        else:
            call.settle(usage)
        # All the prompts were sent with the lowest limit, whichever guard set it.
        for owner, _, lowest in self._calls:
            if owner is gate and lowest.max_output_tokens == self._limit:
                gate.cap = gate.cap or lowest.cap_that_cut(usage, prompt in self._cut)

    def _book_failure(self, error: BaseException) -> None:
        for _, _, call in self._calls:
            if self._sent.model is None:
                call.refused(type(error).__name__)
            else:
                # Of several prompts, those before the one that failed were billed.
                call.failed(error, has_begun=self._sent.has_begun or len(self._planned) > 1)

    def _backoff_after(self, error: Exception) -> float:
        """The seconds before the next try. Raises `error` if there is to be none."""
        seconds = self._retries.pause_after(error)
        self._about.pop("run_id", None)  # That run has ended.
        for gate in self._gates:
            with gate.guarding():
                seconds = min(seconds, gate.run.budget.seconds_left())
        return seconds

    def _granted(self) -> tuple[BaseChatModel, dict[str, Any]]:
        self._limit = min(call.max_output_tokens for _, _, call in self._calls)
        model, options = self._request.limited_to(self._limit)
        self._resume()
        self._sent.model = model
        return model, options | self._about


def _stopped_at_limit(message: BaseMessage) -> bool:
    about = message.response_metadata
    reasons = [about.get(name) for name in ("finish_reason", "stop_reason", "done_reason")]
    reasons.append(table(about.get("incomplete_details")).get("reason"))
    return any(str(reason).lower() in AT_THE_LIMIT for reason in reasons)


def _token_usage(usage: UsageMetadata | None) -> TokenUsage | None:
    if not usage or not usage["input_tokens"]:
        return None
    details: dict[str, Any] = dict(usage.get("input_token_details", {}))
    # OpenAI's service tier is a prefix of these keys. Anthropic may split writes by lifetime.
    read, written, split = (
        sum(count or 0 for name, count in details.items() if part in name)
        for part in ("cache_read", "cache_creation", "ephemeral")
    )
    return TokenUsage(
        input_tokens=usage["input_tokens"],
        output_tokens=usage["output_tokens"],
        cache_read_tokens=read,
        cache_write_tokens=max(written, split),
    )
