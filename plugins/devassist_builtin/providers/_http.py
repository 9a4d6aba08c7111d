"""The HTTP client that every SDK is given, so that a timeout bounds a whole reply."""

import time
from collections.abc import Iterator
from urllib.parse import urlsplit

import httpx2

CONNECT_SECONDS = 10
THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


class _EndsAtDeadline(httpx2.SyncByteStream):
    """Checks bytes, not events: the SDKs hide the keep-alives that reset a read timeout."""

    def __init__(self, stream: httpx2.SyncByteStream, deadline: float) -> None:
        self._stream, self._deadline = stream, deadline

    def __iter__(self) -> Iterator[bytes]:
        for piece in self._stream:
            if time.monotonic() > self._deadline:
                raise httpx2.ReadTimeout("timed out")
            yield piece

    def close(self) -> None:
        self._stream.close()


def client_for_one_request(url: str, seconds: float) -> httpx2.Client:
    deadline = time.monotonic() + seconds
    timeout = httpx2.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS))

    def limit_each_wait(request: httpx2.Request) -> None:
        request.extensions["timeout"] = timeout.as_dict()  # google-genai clears the client's.

    def limit_the_total(response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.SyncByteStream)
        response.stream = _EndsAtDeadline(response.stream, deadline)

    return httpx2.Client(
        timeout=timeout,
        event_hooks={"request": [limit_each_wait], "response": [limit_the_total]},
        follow_redirects=False,  # A redirect would take the key to another host.
        trust_env=urlsplit(url).hostname not in THIS_MACHINE,  # A proxy cannot reach it.
    )
