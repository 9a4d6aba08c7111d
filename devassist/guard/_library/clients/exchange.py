"""One billed HTTP request, from its reservation to its booking. Nothing here waits or sends."""

import contextlib
import datetime
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import httpx2

from ...billing import is_openai_itself, may_be_billed, price_list
from ...budget import LimitReached
from ...meter import with_margin
from ..bodies import Api, Json, table
from ..deadlock import CallProgress
from ..guarded_run import GuardedRun
from ..input_bound import (
    COUNTERS,
    FRAMING_TOKENS,
    Counts,
    bound_of,
    can_be_reused,
    encode,
    question_for_the_counter,
)
from ..model_calls import ModelCall, PlannedCall
from ..surcharges import surcharges_in
from . import reply_limit
from .endpoints import api_of, refusal
from .replies import STOPPED_AT_LIMIT, EventTap, parsed, usage_in

RunGetter = Callable[[], GuardedRun | None]
OF_THE_ENCODED_BODY = ("content-encoding", "content-length", "transfer-encoding")
METERED_BY = "devassist_metered_by"

_counts: weakref.WeakKeyDictionary[GuardedRun, Counts] = weakref.WeakKeyDictionary()


def exchange_for(request: httpx2.Request, get_run: RunGetter, provider: str) -> "Exchange | None":
    """The exchange that meters a request, or None if it may go as it is."""
    run = get_run()
    if run is None or run in request.extensions.get(METERED_BY, ()):
        return None
    api = api_of(request.method, request.url.path)
    return Exchange(run, provider, api, request) if api else None


class Exchange:
    """A billed request and its reply, as the sync and the async sender both handle them."""

    _call: ModelCall

    def __init__(self, run: GuardedRun, provider: str, api: Api, request: httpx2.Request) -> None:
        self.run, self._provider, self._api, self._request = run, provider, api, request
        self._body = body = parsed(request.read())
        if body.get("background"):
            raise refusal("a response in background mode")
        if request.headers.get("authorization", "").startswith("AWS4-"):
            raise refusal("a signed request, whose reply limit cannot be lowered")
        if not isinstance(body.get("model"), str):
            raise refusal("a request that names no model")
        for extra in surcharges_in(api, body, request.content):
            run.cannot_bound(extra)
        self._counts = _counts.setdefault(run, {})
        self._input = bound_of(api, body, self._counts)
        self._options = table(body.get("stream_options"))
        is_chat_stream = api == "chat" and bool(body.get("stream"))
        self._adds_usage = is_chat_stream and not self._options.get("include_usage")

    def request_to_count(self) -> httpx2.Request | None:
        """A free request for the input's size, if this one does not show it."""
        if not self._input.unseen or self._api not in COUNTERS:
            return None
        url = self._request.url
        question = question_for_the_counter(self._api, self._body)
        request = self._with(question, url.copy_with(path=url.path + COUNTERS[self._api]))
        request.headers.pop("idempotency-key", None)
        return request

    def counted(self, response: httpx2.Response) -> None:
        """Take the input's size from the answer to `request_to_count`."""
        count = parsed(response.content).get("input_tokens")
        if response.is_success and isinstance(count, int):
            self._input.tokens, self._input.unseen = with_margin(count) + FRAMING_TOKENS, None

    def planned(self) -> PlannedCall:
        """The most that the request could use."""
        if self._input.unseen:
            self.run.cannot_bound(self._input.unseen)
        asked = reply_limit.asked_for(self._api, self._body)
        provider = price_list(self._provider, self._request.url.host)
        least = reply_limit.least_for(self._body)
        return PlannedCall(provider, self._body["model"], self._input.tokens, asked, least)

    def request_under(self, call: ModelCall) -> httpx2.Request:
        """The request to send, with its reply limited to the call's. Call it inside `watching`."""
        self._call, self._began = call, time.monotonic()
        is_vendor = is_openai_itself(self._provider, self._request.url.host)
        body = reply_limit.lowered(self._api, self._body, call.max_output_tokens, is_vendor)
        if self._adds_usage:
            body = body | {"stream_options": self._options | {"include_usage": True}}
        return self._with(body, self._request.url)

    def seconds_left(self) -> float:
        """The time until the cap. It is negative once that has passed."""
        return self.run.rules.limits.max_seconds - self.run.budget.seconds

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """End the call if what is inside fails. After the time cap, the failure is the cap."""
        try:
            yield
        except BaseException as error:
            if hasattr(self, "_call"):
                self._call.failed(error)
            is_ours = isinstance(error, LimitReached) or not isinstance(error, Exception)
            if not is_ours and self.seconds_left() <= 0:
                raise self.run.refused(LimitReached("max_seconds")) from None
            raise

    def is_streamed(self, response: httpx2.Response) -> bool:
        """Whether the response is a stream of events."""
        is_json = "json" in response.headers.get("content-type", "")
        return response.is_success and bool(self._body.get("stream")) and not is_json

    def tap(self) -> EventTap:
        """A reader of the stream that books its usage."""
        return EventTap(self._settle, hides_usage=self._adds_usage)

    def handed_over(self, events: Iterable[bytes]) -> Iterator[bytes]:
        """Yield events to the caller, with the call marked as paused while the caller has one."""
        for event in events:
            self._note_a_cut(event)
            self.progress.pause()
            yield event
            self.progress.resume()

    @property
    def progress(self) -> CallProgress:
        return self._call.progress

    def abandon(self) -> None:
        """End the call as broken off, unless its reply has been booked."""
        self._call.broke_off("the stream ended early")

    def whole(self, response: httpx2.Response, content: bytes) -> httpx2.Response:
        """Book a reply that is not streamed, and return it as the SDK is to see it."""
        status, shown = response.status_code, self.shown(response, content=content)
        if response.is_success:
            self._settle(parsed(content))
            self._note_a_cut(content)
            return shown
        if may_be_billed(status):
            self._call.broke_off(f"HTTP {status}")
        else:
            self._call.refused(f"HTTP {status}")
        with contextlib.suppress(ValueError):
            # The SDK would sleep through the time cap.
            if float(response.headers.get("retry-after", "")) >= self.seconds_left():
                shown.headers["x-should-retry"] = "false"
        return shown

    def shown(self, response: httpx2.Response, **body: Any) -> httpx2.Response:
        """The same response around a body that is already decoded."""
        headers = [
            h for h in response.headers.raw if h[0].decode().lower() not in OF_THE_ENCODED_BODY
        ]
        shown = httpx2.Response(
            response.status_code,
            headers=headers,
            request=response.request,
            extensions=response.extensions,
            history=response.history,
            **body,
        )
        shown.elapsed = datetime.timedelta(seconds=time.monotonic() - self._began)
        return shown

    def _note_a_cut(self, data: bytes) -> None:
        if self._call.lowered_by and STOPPED_AT_LIMIT.search(data):
            self.run.note_cap(self._call.lowered_by)

    def _settle(self, reply: Json) -> None:
        usage = usage_in(self._api, reply)
        if usage and can_be_reused(self._body):
            self._counts[self._input.digest] = usage.input_tokens
            if isinstance(reply.get("id"), str):
                self._counts[reply["id"]] = usage.input_tokens + usage.output_tokens
        self._call.settle(usage)
        self.run.note_cap(self._call.cap_that_cut(usage))
        if usage and usage.output_tokens > self._call.max_output_tokens:
            self.run.events.warn(
                f"{self._body['model']} passed its reply limit, so a cap may be passed."
            )

    def _with(self, body: Json, url: httpx2.URL) -> httpx2.Request:
        old = self._request
        # So that a call left behind at the time cap lets go of its connection.
        longest = max(0, self.seconds_left()) + 1
        timeouts = old.extensions.get("timeout", {})
        extensions = old.extensions | {
            "timeout": {name: min(value or longest, longest) for name, value in timeouts.items()},
            METERED_BY: (*old.extensions.get(METERED_BY, ()), self.run),
        }
        headers = [pair for pair in old.headers.raw if pair[0].lower() != b"content-length"]
        content = encode(body).encode(errors="backslashreplace")
        return type(old)(old.method, url, headers=headers, content=content, extensions=extensions)
