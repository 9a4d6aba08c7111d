"""Detection of an agent that goes round in circles."""

import hashlib
from collections.abc import Iterable
from typing import Literal

TO_WARN, TO_STOP = 2, 4


class Repeats:
    """Counts how often an agent has taken each step."""

    def __init__(self, counts: dict[str, int]) -> None:
        self._counts = counts

    def note_turn(self, steps: Iterable[object]) -> Literal["new", "repeated", "looping"]:
        """Count a turn's steps, and say whether the turn is a repeat.

        A step is a call, its result, and anything that tells whether the world has changed. A turn
        is as fresh as its freshest step, so re-reading one file beside new work is no loop.
        """
        digests = {hashlib.sha256(ascii(step).encode()).hexdigest() for step in steps} or {""}
        self._counts.update({digest: self._counts.get(digest, 0) + 1 for digest in digests})
        count = min(self._counts[digest] for digest in digests)
        if count >= TO_STOP:
            return "looping"
        return "repeated" if count >= TO_WARN else "new"
