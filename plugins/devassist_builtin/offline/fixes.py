"""The edits that passed in a search, and which of them deserve belief."""

import keyword
from dataclasses import dataclass

from .in_sandbox.belief import BELIEVABLE

MAX_ELSEWHERE, MAX_AT_THE_SAME_SPOT = 2.5, 0.75
"""What one rival can weigh. Between two strong edits it is better to choose, and to say so."""
LONE_NAME_LUCK = 0.35
"""Another name gives another value altogether, which fits by luck less often than a nudged one."""
STEADY_SHARE = 0.02
"""An edit that trips gives way to one that does not, and has this share of its odds."""


@dataclass(frozen=True)
class Fix:
    path: str
    start: int
    """An offset into the file's text."""
    old: str
    new: str
    line: int
    name: str
    summary: str
    odds: float
    """That it is right rather than lucky, if it had no rival."""
    conduct: str
    """Equal for edits that were seen to behave alike. Empty if too little was seen."""
    is_partial: bool
    is_proven: bool
    """Whether the search saw the whole suite pass with it."""
    is_revert: bool = False
    """It takes back a part of the recent change."""
    trips: bool = False
    """On an input near the tests' it never ended, or read a variable that it had not set."""

    @property
    def swaps_a_name(self) -> bool:
        parts = f"{self.old}.{self.new}".split(".")
        return all(part.isidentifier() and not keyword.iskeyword(part) for part in parts)

    def is_like(self, other: "Fix") -> bool:
        return bool(self.conduct) and self.conduct == other.conduct


def in_order(fixes: list[Fix]) -> list[Fix]:
    """Those that mend everything come first."""
    return sorted(fixes, key=lambda f: (f.is_partial, -f.odds, len(f.new), f.path, f.start, f.new))


def has_a_steadier_rival(fix: Fix, fixes: list[Fix]) -> bool:
    """Right code may also hang on odd input, so tripping counts only if a rival does not."""
    return fix.trips and any(
        other.conduct
        and not other.trips
        and (other.path, other.name, other.is_partial) == (fix.path, fix.name, fix.is_partial)
        and other.odds >= max(BELIEVABLE, STEADY_SHARE * fix.odds)
        for other in fixes
    )


def rivals_of(fix: Fix, fixes: list[Fix]) -> list[Fix]:
    """The best spelling of each other behaviour that does as well in the tests."""
    distinct = [fix]
    for other in fixes:
        is_a_peer = other is not fix and other.is_partial == fix.is_partial
        if is_a_peer and not any(map(other.is_like, distinct)):
            distinct.append(other)
    return distinct[1:]


def is_believable(fix: Fix, rivals: list[Fix]) -> bool:
    """It must outweigh luck and its rivals together."""
    against = BELIEVABLE * (LONE_NAME_LUCK if fix.swaps_a_name and not rivals else 1)
    for rival in rivals:
        is_same_spot = (rival.path, rival.start) == (fix.path, fix.start)
        against += min(rival.odds, MAX_AT_THE_SAME_SPOT if is_same_spot else MAX_ELSEWHERE)
    return fix.odds >= against
