"""OpenAI and Anthropic clients whose every billed request is under a run's caps.

Each SDK sends every attempt, its own retries too, through its `http_client`. A guarded client is a
copy with a metered one, so the SDK's helpers need no care of their own.
"""

import copy
import inspect
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from ....util.errors import UsageError
from ...budget import LimitReached
from ..guarded_run import GuardedRun
from .async_sender import metered_async
from .exchange import RunGetter
from .sync_sender import metered

Client = TypeVar("Client")
NO_WEBSOCKETS = "refused://a-guarded-client-opens-no-websocket"
NEWEST_MAJOR_VERSIONS = {"openai": 3, "anthropic": 2}
PRIVATE_NAMES = {"openai": ("_client",), "anthropic": ("_client", "_make_connection_error")}
"""Neither SDK gives its HTTP client out. For the last name, see `_letting_ours_through`."""


def guarded(client: Client, run: GuardedRun | Callable[[], GuardedRun | None]) -> Client:
    """A guarded copy of the client, which shares its connections.

    A function is asked for the run at each request; with None the request goes unguarded.
    """
    get_run: RunGetter = run if callable(run) else lambda: run
    check_client(client)
    return cast(Client, _guarded_copy(client, (*getattr(client, "_run_getters", ()), get_run)))


def check_client(client: object) -> None:
    """Raise `UsageError` unless this is a client, of an SDK version, that can be guarded."""
    sdk = _sdk_of(client)
    version, newest = sys.modules[sdk].__version__, NEWEST_MAJOR_VERSIONS[sdk]
    problem = f"{sdk} {version} cannot be guarded"
    if int(version.partition(".")[0]) > newest:
        raise UsageError(f"{problem}; upgrade devassist-agent, or install '{sdk}<{newest + 1}'")
    for name in PRIVATE_NAMES[sdk]:
        if not hasattr(client, name):
            raise UsageError(
                f"{problem}: its client has no {name}; upgrade devassist-agent, or use an older {sdk}"
            )


def _sdk_of(client: object) -> str:
    for sdk, name in (("openai", "OpenAI"), ("anthropic", "Anthropic")):
        if _is_a(client, sdk, name):
            return sdk
    raise UsageError(f"{type(client).__name__} is not an OpenAI or Anthropic client")


def _is_a(client: object, module: str, name: str) -> bool:
    """`isinstance` for a client class or its async twin, without importing the SDK."""
    sdk = sys.modules.get(module)
    return bool(sdk) and isinstance(client, (getattr(sdk, name), getattr(sdk, f"Async{name}")))


def _guarded_copy(client: Any, getters: tuple[RunGetter, ...], **options: Any) -> Any:
    sdk = _sdk_of(client)
    provider = "azure" if _is_a(client, "openai", "AzureOpenAI") else sdk
    http = options.get("http_client") or client._client
    options["http_client"] = _metered_http(getattr(http, "unmetered", http), getters, provider)
    if sdk == "openai":
        twin = type(client).copy(client, **options)
        twin.websocket_base_url = NO_WEBSOCKETS
    else:
        # Its own span would count the usage a second time.
        twin = type(client).copy(client, **options | {"open_telemetry": False})
        twin._make_connection_error = _letting_ours_through(twin._make_connection_error)
    twin._run_getters = getters
    twin.copy = twin.with_options = lambda **changes: _guarded_copy(twin, getters, **changes)
    return twin


def _metered_http(http: Any, getters: tuple[RunGetter, ...], provider: str) -> Any:
    """A shallow copy of an HTTP client, with its settings and connections and a metered `send`."""
    twin = copy.copy(http)
    if inspect.iscoroutinefunction(http.send):
        twin.aclose = _stay_open_async
        wrap: Any = metered_async
    else:
        twin.close = _stay_open
        wrap = metered
    twin.unmetered, twin.send = http, http.send
    for get_run in getters:
        twin.send = wrap(twin.send, get_run, provider)
    return twin


def _letting_ours_through(wrap: Callable[..., Exception]) -> Callable[..., Exception]:
    """Stop Anthropic's SDK from taking our refusal for a lost connection, and trying again."""

    def connection_error(request: object, error: Exception) -> Exception:
        if isinstance(error, LimitReached | UsageError):
            raise error
        return wrap(request, error)

    return connection_error


def _stay_open() -> None:
    """Do nothing: the connections are the original client's to close."""


async def _stay_open_async() -> None:
    """Do nothing: the connections are the original client's to close."""
