"""Sending for a sync client. It reads in a thread, since an HTTP time-out is per read."""

import contextlib
import functools
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any

import httpx2

from ....util.timeouts import call_within
from .exchange import Exchange, RunGetter, exchange_for

Send = Callable[..., httpx2.Response]


def metered(send: Send, get_run: RunGetter, provider: str) -> Send:
    """Wrap a sync HTTP client's `send`, so that each billed request is reserved and booked."""

    def send_under_caps(request: httpx2.Request, **options: Any) -> httpx2.Response:
        if not (exchange := exchange_for(request, get_run, provider)):
            return send(request, **options)

        def fetch(request: httpx2.Request) -> tuple[httpx2.Response, bytes | None]:
            response = send(request, **options | {"stream": True})
            if exchange.is_streamed(response) and exchange.seconds_left() > 0:
                return response, None
            return response, b"".join(_chunks(response, exchange))

        with exchange.watching():
            if question := exchange.request_to_count():
                ask = functools.partial(send, question, **options | {"stream": False})
                exchange.counted(call_within(ask, exchange.seconds_left))
            request = exchange.request_under(exchange.run.begin_model_call(exchange.planned()))
            response, content = call_within(lambda: fetch(request), exchange.seconds_left)
            if content is None:
                return exchange.shown(response, stream=_Stream(response, exchange))
            return exchange.whole(response, content)

    return send_under_caps


def _chunks(response: httpx2.Response, exchange: Exchange) -> Iterator[bytes]:
    with contextlib.closing(response):
        for chunk in response.iter_bytes():
            if exchange.seconds_left() <= 0:
                raise TimeoutError
            yield chunk


class _Stream(httpx2.SyncByteStream):
    def __init__(self, response: httpx2.Response, exchange: Exchange) -> None:
        self._response, self._exchange = response, exchange
        exchange.progress.pause()
        self._is_begun = self._is_closed = False
        self._read: queue.SimpleQueue[bytes | Exception | None] = queue.SimpleQueue()

    def __iter__(self) -> Iterator[bytes]:
        exchange, tap = self._exchange, self._exchange.tap()
        self._is_begun = True
        exchange.progress.resume()
        threading.Thread(target=self._pump, name="devassist-stream", daemon=True).start()
        with contextlib.closing(self), exchange.watching():
            while (chunk := self._read.get(timeout=max(0, exchange.seconds_left()))) is not None:
                if isinstance(chunk, Exception):
                    raise chunk
                yield from exchange.handed_over(tap.feed(chunk))
            yield from exchange.handed_over(tap.flush())

    def close(self) -> None:
        self._is_closed = True
        self._exchange.abandon()
        self._read.put(None)
        if not self._is_begun:  # Else the reader closes it: a socket is not closed under a read.
            self._response.close()

    def __del__(self) -> None:
        """End the call, so that a stream dropped unread keeps no other waiting for its room."""
        self._exchange.abandon()

    def _pump(self) -> None:
        try:
            for chunk in _chunks(self._response, self._exchange):
                if self._is_closed:
                    break
                self._read.put(chunk)
        except Exception as error:
            self._read.put(error)
        self._read.put(None)
