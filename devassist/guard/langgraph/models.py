"""Wrappers for `BaseChatModel`: reserve, call with the limit that was granted, and settle."""

import contextlib
import functools
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.messages.ai import UsageMetadata, add_usage
from langchain_core.runnables import ensure_config

from ...models.protocol import TokenUsage
from ..budget import LimitReached
from ..deadline import call_within
from ..metering import ModelCall
from .gate import Gate, gates_of, metered_model, setting
from .request import Request

Method = Callable[..., Any]
ABOUT_THE_RUN = ("tags", "metadata", "run_name", "run_id")


class Metered:
    """One call of a model's method. It holds room for each prompt, under each guard."""

    def __init__(
        self,
        gates: list[Gate],
        model: BaseChatModel,
        prompts: Sequence[Sequence[BaseMessage]],
        options: dict[str, Any],
    ) -> None:
        self._about = {name: options.pop(name) for name in ABOUT_THE_RUN if name in options}
        self._request = Request(model, options)
        self._sizes = [self._request.most_input(prompt) for prompt in prompts]
        self._gates = gates
        self._calls: list[tuple[int, ModelCall]] = []
        self._usage: dict[int, UsageMetadata] = {}
        self._was_sent = self._was_answered = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        # Of several prompts, those before the one that failed were billed.
        may_be_billed = self._was_answered or len(self._sizes) > 1 or not _turned_away(error)
        for prompt, call in self._calls:
            if error is None:
                call.settle(_token_usage(self._usage.get(prompt)))
            elif self._was_sent and may_be_billed:
                call.broke_off(type(error).__name__)
            else:
                call.refused(type(error).__name__)

    def reserve(self) -> tuple[BaseChatModel, dict[str, Any]]:
        for gate, prompt, asked in self._needs():
            with gate.guarding():
                self._hold(gate, prompt, gate.session.begin_model_call(*asked))
        return self._granted()

    async def reserve_async(self) -> tuple[BaseChatModel, dict[str, Any]]:
        for gate, prompt, asked in self._needs():
            with gate.guarding():
                self._hold(gate, prompt, await gate.session.begin_model_call_async(*asked))
        return self._granted()

    def count(self, message: BaseMessage, prompt: int = 0) -> None:
        self._was_answered = True
        if usage := getattr(message, "usage_metadata", None):
            self._usage[prompt] = add_usage(self._usage.get(prompt), usage)

    def count_all(self, result: Any) -> Any:
        for prompt, replies in enumerate(result.generations):
            for reply in replies[:1]:  # Each of `n` replies carries the usage of all.
                self.count(reply.message, prompt)
        return result

    def _needs(self) -> Iterator[tuple[Gate, int, tuple[str, str, int, int | None]]]:
        request = self._request
        for gate in self._gates:
            for prompt, size in enumerate(self._sizes):
                yield gate, prompt, (request.provider, request.name, size, request.most_output)

    def _hold(self, gate: Gate, prompt: int, call: ModelCall) -> None:
        self._calls.append((prompt, call))
        gate.check()  # Another branch may have met a cap while this one waited.
        least, budget = self._request.least_output, gate.session.budget
        if call.max_output_tokens >= least:
            return
        if least > (gate.session.rules.max_reply_tokens or least):
            raise LimitReached("max_reply_tokens")
        total = budget.input_tokens + budget.output_tokens + self._sizes[prompt] + least
        is_priced = gate.session.rules.price_of(self._request.provider, self._request.name)
        raise LimitReached(
            "max_cost" if is_priced and total <= budget.limits.max_tokens else "max_tokens"
        )

    def _granted(self) -> tuple[BaseChatModel, dict[str, Any]]:
        limit = min(call.max_output_tokens for _, call in self._calls)
        model, options = self._request.limited_to(limit)
        self._was_sent = True
        return model, options | self._about


def generate(original: Method) -> Method:
    def guarded(
        self: BaseChatModel, messages: Any, stop: Any = None, callbacks: Any = None, **options: Any
    ) -> Any:
        if not (messages and (gates := _gates_for(self, callbacks))):
            return original(self, messages, stop, callbacks, **options)
        with Metered(gates, self, messages, options) as metered:
            model, options = metered.reserve()
            call = functools.partial(original, model, messages, stop, callbacks, **options)
            with setting(metered_model, model), gates[-1].guarding():
                result = call_within(call, gates[-1].session.budget.seconds_left)
            return metered.count_all(result)

    return guarded


def agenerate(original: Method) -> Method:
    async def guarded(
        self: BaseChatModel, messages: Any, stop: Any = None, callbacks: Any = None, **options: Any
    ) -> Any:
        if not (messages and (gates := _gates_for(self, callbacks))):
            return await original(self, messages, stop, callbacks, **options)
        with Metered(gates, self, messages, options) as metered:
            model, options = await metered.reserve_async()
            with setting(metered_model, model):
                result = await original(model, messages, stop, callbacks, **options)
            return metered.count_all(result)

    return guarded


def stream(original: Method) -> Method:
    def guarded(
        self: BaseChatModel, input: Any, config: Any = None, **options: Any
    ) -> Iterator[BaseMessage]:
        if not (gates := _gates_for(self, ensure_config(config).get("callbacks"))):
            yield from original(self, input, config, **options)
            return
        with Metered(gates, self, [self._convert_input(input).to_messages()], options) as metered:
            model, options = metered.reserve()
            with contextlib.closing(original(model, input, config, **options)) as chunks:
                while True:
                    with setting(metered_model, model):
                        chunk = next(chunks, None)
                    if chunk is None:
                        return
                    metered.count(chunk)
                    yield chunk

    return guarded


def astream(original: Method) -> Method:
    async def guarded(
        self: BaseChatModel, input: Any, config: Any = None, **options: Any
    ) -> AsyncIterator[BaseMessage]:
        if not (gates := _gates_for(self, ensure_config(config).get("callbacks"))):
            async with contextlib.aclosing(original(self, input, config, **options)) as chunks:
                async for chunk in chunks:
                    yield chunk
            return
        with Metered(gates, self, [self._convert_input(input).to_messages()], options) as metered:
            model, options = await metered.reserve_async()
            async with contextlib.aclosing(original(model, input, config, **options)) as chunks:
                while True:
                    with setting(metered_model, model):
                        chunk = await anext(chunks, None)
                    if chunk is None:
                        return
                    metered.count(chunk)
                    yield chunk

    return guarded


def _gates_for(model: BaseChatModel, callbacks: Any) -> list[Gate]:
    """A model that cannot stream answers `stream` with `generate`, which is the same call."""
    return [] if metered_model.get() is model else gates_of(callbacks)


def _turned_away(error: BaseException | None) -> bool:
    for _ in range(5):
        status = getattr(error, "status_code", None)
        if (isinstance(status, int) and status >= 400) or type(error).__name__ == "ConnectError":
            return True
        error = error and error.__cause__
    return False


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
