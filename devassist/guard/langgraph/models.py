"""Wrappers for `BaseChatModel`: reserve, call with the limit that was granted, and settle."""

import asyncio
import contextlib
import functools
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.messages.ai import UsageMetadata, add_usage
from langchain_core.runnables import ensure_config

from ...models.protocol import TokenUsage
from ..deadline import call_within
from ..metering import ModelCall
from ..services import Retries
from .gate import Gate, Sending, gates_of, sending, setting
from .request import Request

Method = Callable[..., Any]
ABOUT_THE_RUN = ("tags", "metadata", "run_name", "run_id")


class Metered:
    """One call of a model's method. Each try holds room for each prompt, under each guard."""

    def __init__(
        self,
        gates: list[Gate],
        model: BaseChatModel,
        prompts: Sequence[Sequence[BaseMessage]],
        options: dict[str, Any],
    ) -> None:
        self._gates = gates
        self._about = {name: options.pop(name) for name in ABOUT_THE_RUN if name in options}
        self._request = Request(model, options)
        self._sizes = [self._request.most_input(prompt, self._warn) for prompt in prompts]
        self._retries = Retries(self._request.retries)

    def __enter__(self) -> Self:
        self._calls: list[tuple[int, ModelCall]] = []
        self._usage: dict[int, UsageMetadata] = {}
        self.sent = Sending()
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        for prompt, call in self._calls:
            if error is None:
                call.settle(_token_usage(self._usage.get(prompt)))
            elif self.sent.model is None:
                call.refused(type(error).__name__)
            else:
                # Of several prompts, those before the one that failed were billed.
                call.failed(error, has_begun=self.sent.has_begun or len(self._sizes) > 1)

    def pause_after(self, error: Exception) -> float:
        """Before the next try. Raises `error` if there is to be none."""
        if self.sent.has_begun:
            raise error
        pause = self._retries.pause_after(error)
        self._about.pop("run_id", None)  # That run has ended.
        for gate in self._gates:
            with gate.guarding():
                pause = min(pause, gate.session.budget.seconds_left())
        return pause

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
        self.sent.has_begun = True
        if usage := getattr(message, "usage_metadata", None):
            self._usage[prompt] = add_usage(self._usage.get(prompt), usage)

    def count_all(self, result: Any) -> Any:
        for prompt, replies in enumerate(result.generations):
            for reply in replies[:1]:  # Each of `n` replies carries the usage of all.
                self.count(reply.message, prompt)
        return result

    def _needs(self) -> Iterator[tuple[Gate, int, tuple[str, str, int, int | None, int]]]:
        request = self._request
        for gate in self._gates:
            for prompt, size in enumerate(self._sizes):
                yield (
                    gate,
                    prompt,
                    (
                        request.provider,
                        request.name,
                        size,
                        request.most_output,
                        request.least_output,
                    ),
                )

    def _hold(self, gate: Gate, prompt: int, call: ModelCall) -> None:
        self._calls.append((prompt, call))
        gate.check()  # Another branch may have met a cap while this one waited.

    def _warn(self, message: str) -> None:
        for gate in self._gates:
            gate.session.events.warn(message)

    def _granted(self) -> tuple[BaseChatModel, dict[str, Any]]:
        limit = min(call.max_output_tokens for _, call in self._calls)
        model, options = self._request.limited_to(limit)
        self.sent.model = model
        return model, options | self._about


def generate(original: Method) -> Method:
    def guarded(
        self: BaseChatModel, messages: Any, stop: Any = None, callbacks: Any = None, **options: Any
    ) -> Any:
        if not (messages and (gates := _gates_for(self, callbacks))):
            return original(self, messages, stop, callbacks, **options)
        metered = Metered(gates, self, messages, options)
        while True:
            try:
                with metered:
                    model, options = metered.reserve()
                    call = functools.partial(original, model, messages, stop, callbacks, **options)
                    with setting(sending, metered.sent), gates[-1].guarding():
                        result = call_within(call, gates[-1].session.budget.seconds_left)
                    return metered.count_all(result)
            except Exception as error:
                time.sleep(metered.pause_after(error))

    return guarded


def agenerate(original: Method) -> Method:
    async def guarded(
        self: BaseChatModel, messages: Any, stop: Any = None, callbacks: Any = None, **options: Any
    ) -> Any:
        if not (messages and (gates := _gates_for(self, callbacks))):
            return await original(self, messages, stop, callbacks, **options)
        metered = Metered(gates, self, messages, options)
        while True:
            try:
                with metered:
                    model, options = await metered.reserve_async()
                    with setting(sending, metered.sent):
                        result = await original(model, messages, stop, callbacks, **options)
                    return metered.count_all(result)
            except Exception as error:
                await asyncio.sleep(metered.pause_after(error))

    return guarded


def stream(original: Method) -> Method:
    def guarded(
        self: BaseChatModel, input: Any, config: Any = None, **options: Any
    ) -> Iterator[BaseMessage]:
        if not (gates := _gates_for(self, ensure_config(config).get("callbacks"))):
            yield from original(self, input, config, **options)
            return
        metered = Metered(gates, self, [self._convert_input(input).to_messages()], options)
        while True:
            try:
                with metered:
                    model, options = metered.reserve()
                    with contextlib.closing(original(model, input, config, **options)) as chunks:
                        while True:
                            with setting(sending, metered.sent):
                                chunk = next(chunks, None)
                            if chunk is None:
                                return
                            metered.count(chunk)
                            yield chunk
            except Exception as error:
                time.sleep(metered.pause_after(error))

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
        metered = Metered(gates, self, [self._convert_input(input).to_messages()], options)
        while True:
            try:
                with metered:
                    model, options = await metered.reserve_async()
                    async with contextlib.aclosing(
                        original(model, input, config, **options)
                    ) as chunks:
                        while True:
                            with setting(sending, metered.sent):
                                chunk = await anext(chunks, None)
                            if chunk is None:
                                return
                            metered.count(chunk)
                            yield chunk
            except Exception as error:
                await asyncio.sleep(metered.pause_after(error))

    return guarded


def _gates_for(model: BaseChatModel, callbacks: Any) -> list[Gate]:
    """A model that cannot stream answers `stream` with `generate`, which is the same call."""
    sent = sending.get()
    return [] if sent and sent.model is model else gates_of(callbacks)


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
