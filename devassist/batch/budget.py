"""The budget of a whole batch. Each job is lent a share as its hard cap, and gives back the rest."""

from collections.abc import Mapping
from decimal import Decimal

from ..jobs.protocol import Amounts

SMALLEST = {"max_cost": Decimal("0.000001"), "max_tokens": Decimal(1), "max_tool_calls": Decimal(1)}


class BatchBudget:
    """What is left of a batch's caps, and how much of that its running jobs hold."""

    def __init__(self, caps: Mapping[str, float]) -> None:
        self._left = {name: _exact(cap) for name, cap in caps.items()}
        self._lent = dict.fromkeys(self._left, Decimal())

    def used_up(self) -> str | None:
        """The name of a cap of which nothing is left, if there is one."""
        return next((name for name, left in self._left.items() if left < SMALLEST[name]), None)

    def lend(self, sharers: int) -> Amounts | None:
        """Lend an equal part of what is left; None while running jobs hold too much of it."""
        share: Amounts = {}
        for name, left in self._left.items():
            unit = SMALLEST[name]
            fair = max(left / sharers, unit)
            amount = min(fair, left - self._lent[name]) // unit * unit
            if amount < fair / 2:
                return None
            share[name] = float(amount) if name == "max_cost" else int(amount)
        for name in share:
            self._lent[name] += _exact(share[name])
        return share

    def settle(self, share: Amounts, charged: Amounts) -> None:
        """Take a share back, less what its job was charged."""
        for name, amount in share.items():
            self._lent[name] -= _exact(amount)
            self._left[name] -= _exact(charged.get(name, 0))


def _exact(amount: float) -> Decimal:
    return Decimal(str(amount))
