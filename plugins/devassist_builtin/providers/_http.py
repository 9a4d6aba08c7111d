"""The HTTP client that every SDK is given, so that a whole reply is bounded in time and size."""

import contextlib
import ipaddress
import ssl
import time
from collections.abc import Iterator
from urllib.parse import urlsplit
from urllib.request import getproxies

import httpx2

from ._failures import Overlong, Unsendable

CONNECT_SECONDS = 10
THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
MOST_ERROR_BYTES = 1024**2
PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")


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


def proxy_for(url: str) -> str | None:
    """The proxy that the environment sets for a URL. Raises `Unsendable` if it cannot be used.

    httpx would refuse every URL for one variable that it cannot read, even one in NO_PROXY.
    """
    parts, proxies = urlsplit(url), getproxies()
    host = parts.hostname or ""
    port = parts.port or (443 if parts.scheme == "https" else 80)
    exempt = proxies.get("no", "").lower().replace(",", " ").split()
    kind = next((kind for kind in (parts.scheme, "all") if proxies.get(kind)), None)
    # A proxy cannot reach this machine.
    if not kind or host in THIS_MACHINE or any(_covers(entry, host, port) for entry in exempt):
        return None
    scheme, _, address = proxies[kind].strip().rpartition("://")
    scheme = {"": "http", "socks": "socks5"}.get(
        scheme.lower(), scheme.lower()
    )  # As GNOME sets it.
    with contextlib.suppress(httpx2.InvalidURL):
        if scheme in PROXY_SCHEMES and httpx2.URL(f"{scheme}://{address}").host:
            return f"{scheme}://{address}"
    raise Unsendable(f"{kind.upper()}_PROXY must look like http://HOST:PORT or socks5://HOST:PORT")


def _covers(entry: str, host: str, port: int) -> bool:
    """Whether an entry of NO_PROXY is this host, or its domain or network."""
    name = entry.rpartition("://")[2].removesuffix(f":{port}").strip("[]").lstrip("*.")
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(name, strict=False)
    return entry == "*" or f".{host}".endswith(f".{name}")


def _transport(url: str) -> httpx2.HTTPTransport:
    proxy = proxy_for(url)
    if urlsplit(url).scheme == "http":  # Loading certificates is slow, and here none is needed.
        return httpx2.HTTPTransport(proxy=proxy, verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    try:
        return httpx2.HTTPTransport(proxy=proxy)
    except OSError as error:
        raise Unsendable(f"the certificates in SSL_CERT_FILE cannot be read ({error})") from None


def client_for_one_request(url: str, seconds: float, reply_bytes: int) -> httpx2.Client:
    """An HTTP client that gives up after `seconds` in all, or `reply_bytes` of reply.

    It adds the query of `url` to its request, since the SDKs would put their path after it.
    """
    deadline = time.monotonic() + seconds
    timeout = httpx2.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS))

    def limit_each_wait(request: httpx2.Request) -> None:
        request.extensions["timeout"] = timeout.as_dict()  # google-genai clears the client's.
        request.headers["Accept-Encoding"] = "identity"  # Or the bytes counted are not its size.

    def add_the_query(request: httpx2.Request) -> None:
        if query := urlsplit(url).query:
            request.url = request.url.copy_merge_params(query)

    def limit_the_total(response: httpx2.Response) -> None:
        response.stream = _Bounded(response, deadline, reply_bytes)

    return httpx2.Client(
        timeout=timeout,
        event_hooks={"request": [limit_each_wait, add_the_query], "response": [limit_the_total]},
        follow_redirects=False,  # A redirect would take the key to another host.
        transport=_transport(url),
    )
