"""Sending for an async client. Every wait is cancelled at the time cap."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar

import httpx2

from .exchange import Exchange, Source, exchange_for

T = TypeVar("T")
Send = Callable[..., Awaitable[httpx2.Response]]


def metered_async(send: Send, source: Source, provider: str) -> Send:
    async def send_under_caps(request: httpx2.Request, **options: Any) -> httpx2.Response:
        if not (exchange := exchange_for(request, source, provider)):
            return await send(request, **options)
        with exchange.watching():
            if question := exchange.request_to_count():
                answer = send(question, **options | {"stream": False})
                exchange.counted(await _in_time(answer, exchange))
            call = await exchange.session.begin_model_call_async(exchange.planned())
            request = exchange.request_under(call)
            response = await _in_time(send(request, **options | {"stream": True}), exchange)
            if exchange.is_streamed(response):
                return exchange.shown(response, stream=_Stream(response, exchange))
            try:
                return exchange.whole(response, await _in_time(response.aread(), exchange))
            finally:
                await response.aclose()

    return send_under_caps


async def _in_time(waiting: Awaitable[T], exchange: Exchange) -> T:
    # A loop's timer may fire a little early, and the failure would not be known for the cap.
    async with asyncio.timeout(exchange.seconds_left() + 0.002):
        return await waiting


class _Stream(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, exchange: Exchange) -> None:
        self._response, self._exchange = response, exchange
        exchange.progress.pause()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        exchange, tap, chunks = self._exchange, self._exchange.tap(), self._response.aiter_bytes()
        exchange.progress.resume()
        try:
            with exchange.watching():
                while (chunk := await _in_time(anext(chunks, None), exchange)) is not None:
                    if exchange.seconds_left() <= 0:
                        raise TimeoutError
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
        """A stream dropped unread must not keep other calls waiting for its room."""
        self._exchange.abandon()
