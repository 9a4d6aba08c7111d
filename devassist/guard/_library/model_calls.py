"""The model calls of one guarded run, which may overlap: their events, and their wait for room."""

import contextlib
import itertools
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...events.bus import Events
from ...events.types import ModelFailed, ModelReplied, ModelStarted
from ...messages import TokenUsage
from ...settings.schema import OTHER_REPLY_TOKENS
from ..billing import may_be_billed
from ..budget import Budget, LimitReached
from ..meter import MeteredRequest
from .deadlock import CallProgress
from .rules import Rules

LONGEST_WAIT_SECONDS = 120


class PlannedCall(NamedTuple):
    """The most that a model call could use."""

    provider: str
    """A genai-prices id, or empty."""
    model: str
    input_tokens: int
    """An upper bound on the input."""
    output_tokens: int | None
    """The reply's own limit, if it has one."""
    least_output: int = 0
    """The limit may be lowered to fit, but not below this."""


class ModelCall:
    """A metered request that reports its start and end as events. Only its first ending counts."""

    def __init__(self, calls: "ModelCalls", request: MeteredRequest, is_async: bool) -> None:
        self.max_output_tokens = request.reservation.output_tokens
        """The reply's limit, which must be sent with the request."""
        self.lowered_by = request.reservation.lowered_by
        """The cap that made that limit lower than was asked for."""
        self.progress = CallProgress(is_async)
        self._calls, self._request = calls, request
        self._id, self._model = f"model-{next(calls.numbers)}", request.model
        self._began = calls.budget.seconds

    def announce(self) -> None:
        """Emit the event for its start."""
        self._calls.events.emit(ModelStarted(id=self._id, model=self._model))

    def settle(self, usage: TokenUsage | None) -> None:
        """End it with a reply. With no usage, all that was reserved is booked."""
        if self._request.settle(usage):
            cost = self._request.cost
            self._end_with_reply(usage, None if cost is None else float(cost))

    def answered_from_cache(self) -> None:
        """End it with a reply for which no request was made."""
        if self._request.release():
            with self._calls.lock:
                self._calls.made -= 1
            self._end_with_reply(TokenUsage(), 0.0)

    def refused(self, cause: str) -> None:
        """End it at no cost: it was never sent, or the service turned it away."""
        if self._request.release():
            self._end_with_failure(cause)

    def broke_off(self, cause: str) -> None:
        """End it as one that may be billed, so that it keeps its room."""
        if self._request.hold():
            self._end_with_failure(cause)

    def failed(self, error: BaseException, *, has_begun: bool = False) -> None:
        """End it as refused or broken off, as `error` shows. A reply that has begun is never free."""
        if has_begun or may_be_billed(error):
            self.broke_off(type(error).__name__)
        else:
            self.refused(type(error).__name__)

    def cap_that_cut(self, usage: TokenUsage | None, says_so: bool = False) -> str | None:
        """The cap that cut the reply short, if one did. `says_so`: it reports stopping at its limit."""
        is_full = usage is not None and usage.output_tokens >= self.max_output_tokens
        return self.lowered_by if says_so or is_full else None

    def _seconds(self) -> float:
        return round(self._calls.budget.seconds - self._began, 3)

    def _end_with_reply(self, usage: TokenUsage | None, cost: float | None) -> None:
        self._calls.remove(self)
        self._calls.events.emit(
            ModelReplied(
                id=self._id, model=self._model, usage=usage, cost_usd=cost, seconds=self._seconds()
            )
        )

    def _end_with_failure(self, cause: str) -> None:
        self._calls.remove(self)
        self._calls.events.emit(
            ModelFailed(id=self._id, model=self._model, cause=cause, seconds=self._seconds())
        )


class ModelCalls:
    """Admits a run's model calls under its rules, and knows which are in flight."""

    def __init__(self, rules: Rules, budget: Budget, events: Events) -> None:
        self.budget, self.events, self._rules = budget, events, rules
        self.made, self.numbers = 0, itertools.count(1)
        self.in_flight: set[ModelCall] = set()
        self.lock = threading.RLock()
        self._waiters: set[Callable[[], object]] = set()

    def try_to_begin(self, planned: PlannedCall, since: float, is_async: bool) -> ModelCall | None:
        """Reserve a call. None means wait: calls in flight hold the room, and will give most back."""
        provider, model, input_tokens, output_tokens, least = planned
        rules, price = self._rules, self._rules.price_of(provider, model)
        asked = filter(None, (output_tokens, rules.max_reply_tokens))
        wanted = min(asked, default=max(OTHER_REPLY_TOKENS, least))
        if wanted < min(least, output_tokens or least):
            raise LimitReached("max_reply_tokens")
        with self.lock:
            if rules.max_model_calls is not None and self.made >= rules.max_model_calls:
                raise LimitReached("max_model_calls")
            self.budget.seconds_left()
            may_wait = time.monotonic() - since < LONGEST_WAIT_SECONDS and any(
                call.progress.is_worth_waiting_for(is_async) for call in self.in_flight.copy()
            )
            try:
                shortest = wanted if may_wait else least
                reservation = self.budget.reserve(input_tokens, wanted, price, least=shortest)
            except LimitReached:
                if may_wait:
                    return None
                raise
            self.made += 1
            name = f"{provider}:{model}".lstrip(":")
            request = MeteredRequest(self.budget, reservation, name, self.events.warn)
            call = ModelCall(self, request, is_async)
            self.in_flight.add(call)
        call.announce()
        return call

    def remove(self, call: ModelCall) -> None:
        """Forget a call that has been booked, and wake those that wait for room."""
        self.in_flight.discard(call)
        for wake in self._waiters.copy():
            with contextlib.suppress(RuntimeError):  # A waiter's event loop may have closed.
                wake()

    @contextlib.contextmanager
    def notifying(self, wake: Callable[[], object]) -> Iterator[None]:
        """Call `wake` whenever a call ends. Unlike a `Condition`, it serves threads and tasks."""
        self._waiters.add(wake)
        try:
            yield
        finally:
            self._waiters.discard(wake)
