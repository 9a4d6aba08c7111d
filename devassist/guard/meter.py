"""The life of a model request in a budget, for DevAssist's own loop and for `Guard` alike."""

import threading
from collections.abc import Callable
from decimal import Decimal

from ..messages import TokenUsage
from .budget import Budget, Reservation


def with_margin(counted_tokens: int) -> int:
    """The input to reserve for a service's own count, which it calls an estimate: 5% more."""
    return counted_tokens + counted_tokens // 20


class MeteredRequest:
    """One request to a model, from its reservation to its booking.

    End it with `settle`, `release` or `hold`. The first of them counts, and returns True.
    """

    def __init__(
        self, budget: Budget, reservation: Reservation, model: str, warn: Callable[[str], None]
    ) -> None:
        self.reservation, self.model = reservation, model
        self.cost: Decimal | None = None
        """What `settle` booked, if the model has a price."""
        self._budget, self._warn = budget, warn
        self._ended = threading.Lock()

    def settle(self, usage: TokenUsage | None) -> bool:
        """Book a reply's usage. With none, book all that was reserved, and warn."""
        if not self._end():
            return False
        self.cost = self._budget.settle(self.reservation, usage)
        if usage is None:
            self._warn(f"{self.model} reports no usage; the figures are upper bounds.")
        return True

    def release(self) -> bool:
        """Give the room back, for a request that is sure to have cost nothing."""
        if not self._end():
            return False
        self._budget.release(self.reservation)
        return True

    def hold(self) -> bool:
        """Keep the room for good, and warn, for a request that failed and may be billed."""
        if not self._end():
            return False
        held = self.reservation
        cost = f" (${held.cost:.4f})" if held.cost else ""
        self._warn(
            f"A request to {self.model} broke off and may be billed. The usage shown leaves it"
            f" out; the caps count it as {held.input_tokens + held.output_tokens:,} tokens{cost}."
        )
        return True

    def _end(self) -> bool:
        # It never waits, since the garbage collector may end a dropped stream at any moment.
        return self._ended.acquire(blocking=False)
