"""The model calls of one guarded run. Each holds its room in the budget until it ends."""

import itertools
import threading
import time
from typing import NamedTuple

from ...events.bus import Events
from ...events.types import ModelFailed, ModelReplied, ModelStarted
from ...messages import TokenUsage
from ...settings.schema import OTHER_REPLY_TOKENS
from ..billing import was_turned_away
from ..budget import Budget, LimitReached, Reservation
from .deadlock import CallProgress
from .rules import Rules

POLL_SECONDS = 0.005
LONGEST_WAIT_SECONDS = 120


class PlannedCall(NamedTuple):
    """The most that a model call could use."""

    provider: str
    """A genai-prices id, or empty."""
    model: str
    input_tokens: int
    """No underestimate."""
    output_tokens: int | None
    """The reply's own limit, if it has one."""
    least_output: int = 0
    """The limit may be lowered to fit, but not below this."""


class ModelCall:
    """End it with exactly one of its methods; any later one does nothing."""

    def __init__(
        self, meter: "Meter", model: str, reservation: Reservation, is_async: bool
    ) -> None:
        self.max_output_tokens = reservation.output_tokens
        """The reply's limit, which must be sent with the request."""
        self.lowered_by = reservation.lowered_by
        """The cap that made that limit lower than was asked for."""
        self.progress = CallProgress(is_async)
        self._meter, self._reservation = meter, reservation
        self._id, self._model = f"model-{next(meter.numbers)}", model
        self._began = meter.budget.seconds

    def announce(self) -> None:
        self._meter.events.emit(ModelStarted(id=self._id, model=self._model))

    def settle(self, usage: TokenUsage | None) -> None:
        """With no usage, all that was reserved is booked."""
        with self._meter.lock:
            if not self._end():
                return
            budget = self._meter.budget
            before = budget.known_cost
            budget.settle(self._reservation, usage)
            cost = float(budget.known_cost - before) if self._reservation.price else None
        if usage is None:
            self._meter.events.warn(
                f"A call to {self._model} gave no usage; the figures are upper bounds."
            )
        self._tell_reply(usage, cost)

    def cap_that_cut(self, usage: TokenUsage | None, says_so: bool = False) -> str | None:
        """Half an answer must not pass for a whole one. `says_so`: that it stopped at its limit."""
        is_full = usage is not None and usage.output_tokens >= self.max_output_tokens
        return self.lowered_by if says_so or is_full else None

    def answered_from_cache(self) -> None:
        """No request was made."""
        with self._meter.lock:
            if not self._end():
                return
            self._meter.budget.release(self._reservation)
            self._meter.calls -= 1
        self._tell_reply(TokenUsage(), 0.0)

    def refused(self, cause: str) -> None:
        """It was never sent, or the service turned it away, so it cost nothing."""
        with self._meter.lock:
            if not self._end():
                return
            self._meter.budget.release(self._reservation)
        self._tell_failure(cause)

    def broke_off(self, cause: str) -> None:
        """It may be billed, so it keeps its room."""
        with self._meter.lock:
            if not self._end():
                return
        self._meter.events.warn(
            f"A call to {self._model} broke off and may be billed. The usage leaves it"
            " out; the caps count all that it reserved."
        )
        self._tell_failure(cause)

    def failed(self, error: BaseException, *, has_begun: bool = False) -> None:
        """Refused or broken off, as `error` shows. A reply that has begun is never free."""
        is_free = not has_begun and was_turned_away(error)
        (self.refused if is_free else self.broke_off)(type(error).__name__)

    def _end(self) -> bool:
        was_open = self in self._meter.open_calls
        self._meter.open_calls.discard(self)
        return was_open

    def _seconds(self) -> float:
        return round(self._meter.budget.seconds - self._began, 3)

    def _tell_reply(self, usage: TokenUsage | None, cost: float | None) -> None:
        self._meter.events.emit(
            ModelReplied(
                id=self._id, model=self._model, usage=usage, cost_usd=cost, seconds=self._seconds()
            )
        )

    def _tell_failure(self, cause: str) -> None:
        self._meter.events.emit(
            ModelFailed(id=self._id, model=self._model, cause=cause, seconds=self._seconds())
        )


class Meter:
    def __init__(self, rules: Rules, budget: Budget, events: Events) -> None:
        self.budget, self.events, self._rules = budget, events, rules
        self.calls, self.numbers = 0, itertools.count(1)
        self.open_calls: set[ModelCall] = set()
        self.lock = threading.RLock()  # A collected stream may end its call at any moment.

    def try_to_begin(self, planned: PlannedCall, since: float, is_async: bool) -> ModelCall | None:
        """None if calls in flight hold the room, since most of it will come back."""
        provider, model, input_tokens, output_tokens, least = planned
        rules, price = self._rules, self._rules.price_of(provider, model)
        asked = filter(None, (output_tokens, rules.max_reply_tokens))
        wanted = min(asked, default=max(OTHER_REPLY_TOKENS, least))
        if wanted < min(least, output_tokens or least):
            raise LimitReached("max_reply_tokens")
        with self.lock:
            if rules.max_model_calls is not None and self.calls >= rules.max_model_calls:
                raise LimitReached("max_model_calls")
            self.budget.seconds_left()
            may_wait = time.monotonic() - since < LONGEST_WAIT_SECONDS and any(
                call.progress.is_worth_waiting_for(is_async) for call in list(self.open_calls)
            )
            try:
                shortest = wanted if may_wait else least
                reservation = self.budget.reserve(input_tokens, wanted, price, least=shortest)
            except LimitReached:
                if may_wait:
                    return None
                raise
            self.calls += 1
            call = ModelCall(self, f"{provider}:{model}".lstrip(":"), reservation, is_async)
            self.open_calls.add(call)
        call.announce()
        return call
