"""Caps that are checked before each call, against the most that the call could use."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from ..messages import TokenUsage
from ..util.budget_caps import Limits
from .prices import Price, cost_ceiling, worst_cost

SHORTEST_USEFUL_REPLY = 256


class LimitReached(Exception):
    """A call was refused, because it could pass a cap. `reason` names the cap, as in `Limits`."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True)
class Reservation:
    """The room in a budget that is held for one model call."""

    input_tokens: int
    output_tokens: int
    """The most that the reply may use: send it as the request's limit."""
    cost: Decimal
    price: Price | None
    lowered_by: str | None = None
    """The cap that left the reply less than was asked for."""


class Budget:
    """The tokens, money, time and tool calls that a run has used, and may still use.

    It is safe to share between threads: what one call has reserved, no other can.
    """

    def __init__(
        self,
        limits: Limits,
        clock: Callable[[], float] = time.monotonic,
        *,
        began: float | None = None,
    ) -> None:
        self.limits = limits
        self.input_tokens = self.output_tokens = self.tool_calls = 0
        self._clock, self._began = clock, clock() if began is None else began
        self._lock = threading.Lock()
        self._cost = self._held_cost = Decimal()
        self._held_tokens = 0
        self._is_priced = True

    @property
    def cost_usd(self) -> float | None:
        """The dollars spent, or None once a call with no known price was made."""
        return float(self._cost) if self._is_priced else None

    @property
    def known_cost(self) -> Decimal:
        """The dollars spent on the calls that had a price."""
        return self._cost

    @property
    def seconds(self) -> float:
        """The time since the budget began."""
        return self._clock() - self._began

    def seconds_left(self, keeping: float = 0) -> float:
        """The time left, less `keeping` for later work. Raises `LimitReached` if there is none."""
        left = self.limits.max_seconds - keeping - self.seconds
        if left <= 0:
            raise LimitReached("max_seconds")
        return left

    def take_tool_call(self) -> None:
        """Count one tool call. Raises `LimitReached` if no call or no time is left."""
        self.seconds_left()
        with self._lock:
            if self.tool_calls >= self.limits.max_tool_calls:
                raise LimitReached("max_tool_calls")
            self.tool_calls += 1

    def room_for_reply(self, input_tokens: int, price: Price | None) -> int:
        """About the longest reply to this input that the caps on tokens and cost leave room for."""
        with self._lock:
            tokens, money = self._tokens_left - input_tokens, self._money_left
        if price and tokens > 0:
            tokens, _ = _affordable_reply(price, input_tokens, tokens, money)
        return max(tokens, 0)

    @property
    def _tokens_left(self) -> int:
        return self.limits.max_tokens - self.input_tokens - self.output_tokens - self._held_tokens

    @property
    def _money_left(self) -> Decimal:
        return Decimal(str(self.limits.max_cost)) - self._cost - self._held_cost

    def reserve(
        self, input_tokens: int, output_tokens: int, price: Price | None, *, least: int = 0
    ) -> Reservation:
        """Hold room for a model call, with its reply shortened to fit, but not below `least`.

        `input_tokens` must not be an underestimate. Follow with `settle` or `release`; after a
        failure that may have been billed, do neither, and the room stays taken.
        """
        self.seconds_left()
        wanted, shortest = output_tokens, min(output_tokens, max(least, SHORTEST_USEFUL_REPLY))
        with self._lock:
            output_tokens = min(output_tokens, self._tokens_left - input_tokens)
            if output_tokens < shortest:
                raise LimitReached("max_tokens")
            cost, fitting = Decimal(), output_tokens
            cap = "max_tokens" if fitting < wanted else None
            if price:
                money = self._money_left
                output_tokens, cost = _affordable_reply(price, input_tokens, output_tokens, money)
                if output_tokens < shortest:
                    raise LimitReached("max_cost")
                cap = "max_cost" if output_tokens < fitting else cap
            self._held_tokens += input_tokens + output_tokens
            self._held_cost += cost
            return Reservation(input_tokens, output_tokens, cost, price, cap)

    def settle(self, reservation: Reservation, usage: TokenUsage | None) -> Decimal | None:
        """Book what the call used, and return its cost if it has a price.

        If the service gave no usage, all that was reserved is booked.
        """
        price, cost = reservation.price, reservation.cost
        if price and usage:
            cost = price(usage)
        elif price:
            cost = worst_cost(price, reservation.input_tokens, reservation.output_tokens)
        used = usage or reservation
        with self._lock:
            self._release(reservation)
            self.input_tokens += used.input_tokens
            self.output_tokens += used.output_tokens
            self._cost += cost
            self._is_priced = self._is_priced and price is not None
        return cost if price else None

    def release(self, reservation: Reservation) -> None:
        """Give back the room of a call that cost nothing."""
        with self._lock:
            self._release(reservation)

    def _release(self, reservation: Reservation) -> None:
        self._held_tokens -= reservation.input_tokens + reservation.output_tokens
        self._held_cost -= reservation.cost


def unsettled(budget: Budget) -> dict[str, float]:
    """The room still taken by requests that broke off, and may be billed."""
    return {"tokens": budget._held_tokens, "cost_usd": float(budget._held_cost)}


def _affordable_reply(
    price: Price, input_tokens: int, wanted: int, money: Decimal
) -> tuple[int, Decimal]:
    """The longest reply that the money covers, and the money to hold for it."""
    for bound in (cost_ceiling, worst_cost):
        if (full := bound(price, input_tokens, wanted)) <= money:
            return wanted, full
    if (bare := worst_cost(price, input_tokens, 0)) >= money:
        return 0, bare
    tokens = int((money - bare) * wanted / (full - bare))
    return tokens, worst_cost(price, input_tokens, tokens)
