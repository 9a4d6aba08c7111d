"""OpenAI and Anthropic clients whose every billed request is under a run's caps.

Each SDK sends every attempt, its own retries too, through one method. That method is replaced on
a copy of the client, so the helpers built on it need no care of their own.
"""

import inspect
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from ....util.errors import UsageError
from ...budget import LimitReached
from ..guarded_run import GuardedRun
from .async_sender import metered_async
from .exchange import Source
from .sync_sender import metered

Client = TypeVar("Client")
NO_WEBSOCKETS = "refused://a-guarded-client-opens-no-websocket"


def guarded(client: Client, session: GuardedRun | Callable[[], GuardedRun | None]) -> Client:
    """A copy that shares the client's connections.

    A function is asked for the session at each request; with None the request goes unguarded.
    """
    source: Source = session if callable(session) else lambda: session
    check_client(client)
    return cast(Client, _copy(client, (*getattr(client, "_guard_sources", ()), source)))


def check_client(client: object) -> None:
    if not (_is_a(client, "openai", "OpenAI") or _is_a(client, "anthropic", "Anthropic")):
        raise UsageError(f"{type(client).__name__} is not an OpenAI or Anthropic client")


def _is_a(client: object, module: str, name: str) -> bool:
    """Without importing an SDK that the agent does not use."""
    sdk = sys.modules.get(module)
    return bool(sdk) and isinstance(client, (getattr(sdk, name), getattr(sdk, f"Async{name}")))


def _copy(client: Any, sources: tuple[Source, ...], **options: Any) -> Any:
    http = client._client.inner if isinstance(client._client, _Http) else client._client
    options["http_client"] = options.get("http_client") or http
    is_async = inspect.iscoroutinefunction(http.send)

    def under_caps(send: Any, provider: str) -> Any:
        for source in sources:
            send = (metered_async if is_async else metered)(send, source, provider)
        return send

    if _is_a(client, "openai", "OpenAI"):
        copy = type(client).copy(client, **options)
        provider = "azure" if _is_a(client, "openai", "AzureOpenAI") else "openai"
        copy._send_request = under_caps(copy._send_request, provider)
        copy.websocket_base_url = NO_WEBSOCKETS
    else:
        # Its own span would count the usage a second time.
        copy = type(client).copy(client, **options | {"open_telemetry": False})
        copy._client = _Http(copy._client, under_caps(copy._client.send, "anthropic"))
        copy._make_connection_error = _letting_ours_through(copy._make_connection_error)
    copy._guard_sources = sources
    copy.copy = copy.with_options = lambda **changes: _copy(copy, sources, **changes)
    copy.close = _stay_open_async if is_async else _stay_open
    return copy


class _Http:
    """Anthropic's SDK calls `send` on its HTTP client directly, and that client is shared."""

    def __init__(self, inner: Any, send: Any) -> None:
        self.inner, self.send = inner, send

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "inner"), name)


def _letting_ours_through(wrap: Callable[..., Exception]) -> Callable[..., Exception]:
    """Anthropic's SDK takes any exception from `send` for a lost connection, and tries again."""

    def connection_error(request: object, error: Exception) -> Exception:
        if isinstance(error, LimitReached | UsageError):
            raise error
        return wrap(request, error)

    return connection_error


def _stay_open() -> None:
    """The connections are the original client's to close."""


async def _stay_open_async() -> None:
    """The connections are the original client's to close."""
