"""The HTTP client that every SDK is given, so that a whole reply is bounded in time and size."""

import time
from collections.abc import Iterator
from urllib.parse import urlsplit

import httpx2

from ._failures import Overlong

CONNECT_SECONDS = 10
THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
MOST_ERROR_BYTES = 1024**2


class _Bounded(httpx2.SyncByteStream):
    """A response's bytes, up to a deadline and a size.

    It checks bytes, not events: the SDKs hide the keep-alives that reset a read time-out.
    """

    def __init__(self, response: httpx2.Response, deadline: float, room: int) -> None:
        assert isinstance(response.stream, httpx2.SyncByteStream)
        self._stream, self._deadline = response.stream, deadline
        self._is_reply = response.is_success
        self._room = room if self._is_reply else MOST_ERROR_BYTES

    def __iter__(self) -> Iterator[bytes]:
        for piece in self._stream:
            if time.monotonic() > self._deadline:
                raise httpx2.ReadTimeout("timed out")
            yield piece
            self._room -= len(piece)
            if self._room < 0:
                if self._is_reply:
                    raise Overlong
                return  # An error's status and start say enough.

    def close(self) -> None:
        self._stream.close()


def client_for_one_request(url: str, seconds: float, reply_bytes: int) -> httpx2.Client:
    """An HTTP client that gives up after `seconds` in all, or `reply_bytes` of reply."""
    deadline = time.monotonic() + seconds
    timeout = httpx2.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS))

    def limit_each_wait(request: httpx2.Request) -> None:
        request.extensions["timeout"] = timeout.as_dict()  # google-genai clears the client's.
        request.headers["Accept-Encoding"] = "identity"  # Or the bytes counted are not its size.

    def limit_the_total(response: httpx2.Response) -> None:
        response.stream = _Bounded(response, deadline, reply_bytes)

    return httpx2.Client(
        timeout=timeout,
        event_hooks={"request": [limit_each_wait], "response": [limit_the_total]},
        follow_redirects=False,  # A redirect would take the key to another host.
        trust_env=urlsplit(url).hostname not in THIS_MACHINE,  # A proxy cannot reach it.
    )
