"""Sending for an async client. Every wait is cancelled at the time cap."""

import functools
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar

import httpx2

from .exchange import Exchange, RunGetter, exchange_for

T = TypeVar("T")
Send = Callable[..., Awaitable[httpx2.Response]]


def metered_async(send: Send, get_run: RunGetter, provider: str) -> Send:
    """Wrap an async HTTP client's `send`, so that each billed request is reserved and booked."""

    async def send_under_caps(request: httpx2.Request, **options: Any) -> httpx2.Response:
        if not (exchange := exchange_for(request, get_run, provider)):
            return await send(request, **options)
        with exchange.watching():
            if question := exchange.request_to_count():
                ask = functools.partial(send, question, **options | {"stream": False})
                exchange.counted(await _in_time(exchange, ask))
            call = await exchange.run.begin_model_call_async(exchange.planned())
            request = exchange.request_under(call)
            response = await _in_time(exchange, lambda: send(request, **options | {"stream": True}))
            if exchange.is_streamed(response):
                return exchange.shown(response, stream=_Stream(response, exchange))
            try:
                return exchange.whole(response, await _in_time(exchange, response.aread))
            finally:
                await response.aclose()

    return send_under_caps


async def _in_time(exchange: Exchange, start: Callable[[], Awaitable[T]]) -> T:
    async with exchange.run.in_time():
        return await start()


class _Stream(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, exchange: Exchange) -> None:
        self._response, self._exchange = response, exchange
        exchange.progress.pause()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        exchange, tap, chunks = self._exchange, self._exchange.tap(), self._response.aiter_bytes()
        exchange.progress.resume()
        try:
            with exchange.watching():
                while (chunk := await _in_time(exchange, lambda: anext(chunks, None))) is not None:
                    for event in exchange.handed_over(tap.feed(chunk)):
                        yield event
                for event in exchange.handed_over(tap.flush()):
                    yield event
        finally:
            await self.aclose()

    async def aclose(self) -> None:
        self._exchange.abandon()
        await self._response.aclose()

    def __del__(self) -> None:
        """End the call, so that a stream dropped unread keeps no other waiting for its room."""
        self._exchange.abandon()
