"""A change to a file's text, and ways to share a weight among several."""

from __future__ import annotations

import functools
import heapq
from typing import Iterable, Iterator, Mapping, NamedTuple, TypeVar

from ..clues import words_of

T = TypeVar("T")


class Edit(NamedTuple):
    """The replacement of one span of a file's text."""

    start: int
    end: int
    """Offsets into the file's text."""
    new: str
    weight: float
    """From 0 to 1: how often people need this edit, given that the statement is at fault."""

    def applied_to(self, text: str) -> str:
        return text[: self.start] + self.new + text[self.end :]

    def minimal(self, text: str) -> tuple[int, int, str]:
        """The edit's start, end and new text, without the ends that it leaves as they were."""
        old, new = text[self.start : self.end], self.new
        head = shared_start(old, new)
        tail = shared_start(old[head:][::-1], new[head:][::-1])
        return self.start + head, self.end - tail, new[head : len(new) - tail]


def shared_start(one: str, other: str) -> int:
    """The length of the prefix that two texts have in common."""
    if one.startswith(other) or other.startswith(one):
        return min(len(one), len(other))
    place = 0
    while one[place] == other[place]:
        place += 1
    return place


def fading(options: Iterable[T], weight: float, most: int) -> Iterator[tuple[T, float]]:
    """Weigh the first `most` distinct options, each a little less than the one before."""
    for place, option in zip(range(most), dict.fromkeys(options)):
        yield option, weight / (1 + 0.3 * place)


def shared(scores: Mapping[T, float], budget: float, most: int) -> Iterator[tuple[T, float]]:
    """Divide a budget of weight among the best `most` options, by their scores.

    An ordinary option scores 1, and poor ones leave the budget unspent.
    """
    total = sum(scores.values()) + 1
    for option in heapq.nlargest(most, scores, key=scores.__getitem__):
        yield option, budget * scores[option] / total


@functools.lru_cache(maxsize=None)
def _features(name: str) -> tuple[set[str], set[str]]:
    padded = f" {name.lower()} "
    return {padded[at : at + 2] for at in range(len(padded) - 1)}, words_of(name)


def similarity(one: str, other: str) -> float:
    """How alike two names are, from 0 to 1.

    It goes by pairs of letters, which is far quicker than `difflib`.
    """
    (pairs, words), (other_pairs, other_words) = _features(one), _features(other)
    overlap = 2 * len(pairs & other_pairs) / (len(pairs) + len(other_pairs))
    return overlap if words.isdisjoint(other_words) else max(overlap, 0.6)
