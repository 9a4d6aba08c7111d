"""Whether an edit makes its line read more like the rest of the project, or less."""

from __future__ import annotations

import re
from collections import Counter
from typing import Iterable, Sequence

from ...source import Source
from ..edit import Edit

TOKEN = re.compile(r"""#.*|"[^"\n]*"|'[^'\n]*'|\w+|[-+*/<>=!]+|\S""")
RUN = 4
"""Tokens in a phrase."""
MORE_FAMILIAR, LESS_FAMILIAR = 6.0, 2.0
"""The most that a weight is multiplied, and divided, by."""


def _phrases(line: str) -> Iterable[Sequence[str]]:
    tokens = TOKEN.findall(line)
    if tokens and tokens[-1][0] == "#":
        tokens.pop()
    tokens = ["", *tokens, ""]
    return zip(*(tokens[skip:] for skip in range(RUN)))


class Idioms:
    """Counts of the short token sequences in the project's code."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self._counts: Counter[Sequence[str]] = Counter()
        self._own: dict[str, set[Sequence[str]]] = {}
        for source in sources:
            for line in source.lines:
                self._counts.update(_phrases(line))

    def factor(self, source: Source, edit: Edit) -> float:
        """What to multiply an edit's weight by: over 1 if it makes its line more familiar."""
        first = source.line_starts[source.line_of(edit.start) - 1]
        last = source.line_starts[source.line_of(edit.end)]
        old = source.text[first:last]
        new = source.text[first : edit.start] + edit.new + source.text[edit.end : last]
        if old not in self._own:
            self._own[old] = {phrase for line in old.split("\n") for phrase in _phrases(line)}
        before = self._own[old]
        after = {phrase for line in new.split("\n") for phrase in _phrases(line)}
        gained, lost = after - before, before - after
        familiar = sum(phrase in self._counts for phrase in gained) / (len(gained) + 0.5)
        # The line as it stands is in the counts, and is no evidence for itself.
        was_familiar = sum(self._counts[phrase] > 1 for phrase in lost) / (len(lost) + 0.5)
        return float(MORE_FAMILIAR**familiar / LESS_FAMILIAR**was_familiar)
