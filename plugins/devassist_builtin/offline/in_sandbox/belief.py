"""The odds that an edit which passes the tests is the one that was meant. The host reads it too."""

from __future__ import annotations

BELIEVABLE = 1.0
LUCK = 0.0003
"""An edit that holds this share of all the candidates' likelihood is as often lucky as right."""


def odds_of(score: float, total_likelihood: float) -> float:
    return score / total_likelihood / LUCK
