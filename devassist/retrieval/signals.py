"""Adding up the signals that a candidate is the one sought."""

from collections import defaultdict
from collections.abc import Mapping

Signal = Mapping[int, float]
"""A number for some of the candidates, by their places in a list. The others have 0."""


def weighted_sum(*signals: tuple[float, Signal]) -> dict[int, float]:
    """Each candidate's total over the (weight, signal) pairs."""
    totals: dict[int, float] = defaultdict(float)
    for weight, signal in signals:
        for number, value in signal.items():
            totals[number] += weight * value
    return dict(totals)


def best_first(scores: Signal) -> list[int]:
    """The candidates by falling score. Of two equals, the earlier in the list comes first."""
    return sorted(scores, key=lambda number: (-scores[number], number))
