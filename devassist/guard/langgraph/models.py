"""Wrappers for `BaseChatModel`: reserve, call with the limit that was granted, and settle."""

import contextlib
import functools
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.runnables import ensure_config

from ...util.timeouts import call_within
from .gate import AttemptGate, gates_of, sending
from .metered_call import MeteredCall

Method = Callable[..., Any]


def generate(original: Method) -> Method:
    """Wrap `BaseChatModel.generate`."""

    def guarded(
        self: BaseChatModel, messages: Any, stop: Any = None, callbacks: Any = None, **options: Any
    ) -> Any:
        if not (messages and (gates := _gates_for(self, callbacks))):
            return original(self, messages, stop, callbacks, **options)
        metered = MeteredCall(gates, self, messages, options)
        while True:
            with metered.one_try():
                model, options = metered.reserve()
                call = functools.partial(original, model, messages, stop, callbacks, **options)
                with metered.sending(), gates[-1].guarding():
                    result = call_within(call, gates[-1].run.budget.seconds_left)
                return metered.count_all(result)

    return guarded


def agenerate(original: Method) -> Method:
    """Wrap `BaseChatModel.agenerate`."""

    async def guarded(
        self: BaseChatModel, messages: Any, stop: Any = None, callbacks: Any = None, **options: Any
    ) -> Any:
        if not (messages and (gates := _gates_for(self, callbacks))):
            return await original(self, messages, stop, callbacks, **options)
        metered = MeteredCall(gates, self, messages, options)
        while True:
            with metered.one_try():
                model, options = await metered.reserve_async()
                with metered.sending():
                    result = await original(model, messages, stop, callbacks, **options)
                return metered.count_all(result)

    return guarded


def stream(original: Method) -> Method:
    """Wrap `BaseChatModel.stream`."""

    def guarded(
        self: BaseChatModel, input: Any, config: Any = None, **options: Any
    ) -> Iterator[BaseMessage]:
        if not (gates := _gates_for(self, ensure_config(config).get("callbacks"))):
            yield from original(self, input, config, **options)
            return
        metered = MeteredCall(gates, self, [self._convert_input(input).to_messages()], options)
        while True:
            with metered.one_try():
                model, options = metered.reserve()
                with contextlib.closing(original(model, input, config, **options)) as chunks:
                    while (chunk := metered.next_chunk(chunks)) is not None:
                        yield chunk
                return

    return guarded


def astream(original: Method) -> Method:
    """Wrap `BaseChatModel.astream`."""

    async def guarded(
        self: BaseChatModel, input: Any, config: Any = None, **options: Any
    ) -> AsyncIterator[BaseMessage]:
        if not (gates := _gates_for(self, ensure_config(config).get("callbacks"))):
            async with contextlib.aclosing(original(self, input, config, **options)) as chunks:
                async for chunk in chunks:
                    yield chunk
            return
        metered = MeteredCall(gates, self, [self._convert_input(input).to_messages()], options)
        while True:
            with metered.one_try():
                model, options = await metered.reserve_async()
                async with contextlib.aclosing(original(model, input, config, **options)) as chunks:
                    while (chunk := await metered.next_chunk_async(chunks)) is not None:
                        yield chunk
                return

    return guarded


def _convert_cached_generations(original: Method) -> Method:
    """Wrap the method that LangChain calls once for each hit in its cache."""

    def noted(self: BaseChatModel, *args: Any, **options: Any) -> Any:
        if (sent := sending.get()) and sent.model is self:
            sent.cache_hits += 1
        return original(self, *args, **options)

    return noted


def _gates_for(model: BaseChatModel, callbacks: Any) -> list[AttemptGate]:
    """The gates for a call, or none if it is metered already, as when `stream` calls `generate`."""
    sent = sending.get()
    return [] if sent and sent.model is model else gates_of(callbacks)
