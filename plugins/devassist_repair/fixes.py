"""The edits that passed in a search, and which of them are rivals."""

from collections.abc import Sequence
from dataclasses import dataclass

from .in_sandbox.odds import BELIEVABLE

STEADY_SHARE = 0.02
"""An edit that trips gives way to one that does not, and has this share of its odds."""


@dataclass(frozen=True)
class Fix:
    """An edit that mends failing tests and breaks none, with the evidence for it."""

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
    weight: float
    """From 0 to 1: how often people need such an edit."""
    witnesses: int
    """The failing tests that it mends, without those that were cut short."""
    conduct: str
    """Equal for edits that were seen to behave alike. Empty if too little was seen."""
    is_partial: bool
    is_proven: bool
    """Whether the search saw the whole suite pass with it."""
    mends: Sequence[str] = ()
    """If it is partial, the failing tests that it mends."""
    slack: str | None = None
    """A way to switch it off that the tests allow. Empty if there is none; None if not examined."""
    covering: int = 0
    """The passing tests that were seen to run its line."""
    disturbance: float = 0.0
    """The share of those in which its function now gives other results."""
    paths: float = 0.0
    is_revert: bool = False
    """It takes back a part of the recent change."""
    removes_code: bool = False
    """It leaves fewer statements."""
    breaks_an_example: bool = False
    """A `>>>` example in the function's docstring fails with it."""
    trips: bool = False
    """On an input near the tests' it never ended, or read a variable that it had not set."""

    def is_like(self, other: "Fix") -> bool:
        return bool(self.conduct) and self.conduct == other.conduct


def in_order(fixes: list[Fix]) -> list[Fix]:
    """The fixes, best first: those that mend everything, and then by their odds."""
    return sorted(fixes, key=lambda f: (f.is_partial, -f.odds, len(f.new), f.path, f.start, f.new))


def has_a_steadier_rival(fix: Fix, fixes: list[Fix]) -> bool:
    """Whether the fix trips on odd input where a likely rival in its function does not.

    Right code may also hang on odd input, so tripping alone does not count.
    """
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
        # One that mends only other tests is the fix of another bug.
        is_elsewhere = fix.mends and {*fix.mends}.isdisjoint(other.mends)
        if is_a_peer and not is_elsewhere and not any(map(other.is_like, distinct)):
            distinct.append(other)
    return distinct[1:]
