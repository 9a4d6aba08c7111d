"""What every provider does around its one streamed request."""

import contextlib
import dataclasses
import itertools
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from devassist import ModelConfig, ModelRequest, ProviderError, Reply, TokenUsage, UsageError

from ._adaptation import EFFORTS, Adaptation
from ._failures import Endpoint, Overlong, as_provider_errors

if TYPE_CHECKING:
    import httpx2

Json = dict[str, Any]
Events = Generator[Json, None, None]


class StreamingModel(ABC):
    """The base of the built-in models. A subclass sends the request and reads its events."""

    efforts: tuple[str, ...] = EFFORTS
    """The levels of effort that its API has a word for."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint, self.base_url = endpoint, endpoint.url
        self._adaptation = Adaptation(self.efforts)

    @abstractmethod
    def send(self, request: ModelRequest, http: "httpx2.Client") -> Events:
        """Make the request, and yield the reply's events as plain JSON."""

    @abstractmethod
    def read(self, events: Iterator[Json]) -> Reply:
        """Put the reply together. Raise `Unfinished` if the events end before the terminal one."""

    @abstractmethod
    def is_output(self, event: Json) -> bool:
        """Whether an event shows that the model has begun to generate."""

    def adapt_to(self, error: ProviderError, sent: ModelRequest) -> bool:
        """Change what is sent, if that avoids this refusal. Returns whether it did."""
        return self._adaptation.learn(error, sent)

    def complete(self, request: ModelRequest) -> Reply:
        """Make one request. A refusal that the next can avoid is raised as transient."""
        request, has_output = self._adaptation.fitted(request), False

        def watched(event: Json) -> Json:
            nonlocal has_output
            has_output = has_output or self.is_output(event)
            return event

        try:
            return self._exchange(request, watched)
        except ProviderError as error:
            if error.busy:  # A service that has no room bills only what it had generated.
                error.may_be_billed = has_output
            if error.transient or has_output or error.usage or not self.adapt_to(error, request):
                raise
            raise ProviderError(str(error), transient=True, retry_after=0) from None

    def _exchange(self, request: ModelRequest, watched: Callable[[Json], Json]) -> Reply:
        with (
            self.connection(request) as http,
            contextlib.closing(self.send(request, http)) as events,
        ):
            try:
                first = next(events, None)
                if first is None:
                    raise ValueError("it is not a stream of events")
                reply = self.read(map(watched, itertools.chain([first], events)))
            except Overlong:
                return Reply(cut_off=True)
            # A lone surrogate could never be sent back.
            raw = json.dumps(reply.raw, ensure_ascii=False).encode(errors="replace")
            return dataclasses.replace(reply, raw=json.loads(raw))

    @contextlib.contextmanager
    def connection(self, request: ModelRequest) -> Iterator["httpx2.Client"]:
        """Yield a bounded HTTP client, and turn any failure inside into a `ProviderError`."""
        from ._http import client_for_one_request

        sent: list[httpx2.Request] = []
        with (
            as_provider_errors(self.endpoint, was_sent=lambda: bool(sent)),
            client_for_one_request(
                self.endpoint.url, request.timeout, request.max_reply_bytes
            ) as http,
        ):
            http.event_hooks["request"].append(sent.append)
            yield http


def vendor_endpoint(
    config: ModelConfig, *, key_variable: str, url_variable: str, default_url: str
) -> Endpoint:
    """A vendor's endpoint: `--base-url`, its own variable, or its default. It needs a key."""
    if not config.api_key:
        raise UsageError(f"{config.name} needs a key: set {key_variable}")
    url = config.base_url or checked_url(os.environ.get(url_variable) or default_url, url_variable)
    return Endpoint(url=url, model=config.name, key=config.api_key, key_variable=key_variable)


def checked_url(url: str, variable: str) -> str:
    """A variable's URL, if it is an HTTP one. Raises `UsageError` if not."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise UsageError(f"{variable} must look like http://localhost:8080")


def token_usage(
    input_tokens: Any, output_tokens: Any, cache_read: Any = None, cache_write: Any = None
) -> TokenUsage | None:
    """A server's counts as usage, or None if they are unsound. No request has zero input."""
    counts = (input_tokens, output_tokens, cache_read or 0, cache_write or 0)
    if not input_tokens or not all(isinstance(count, int) and count >= 0 for count in counts):
        return None
    return TokenUsage(
        input_tokens=max(input_tokens, counts[2] + counts[3]),
        output_tokens=output_tokens,
        cache_read_tokens=counts[2],
        cache_write_tokens=counts[3],
    )
