"""Comparing two versions of a file line by line."""

import difflib
import re
from collections.abc import Sequence
from typing import AnyStr, NamedTuple


class Hunk(NamedTuple):
    """`old` lines give way to `new` lines. Either range may be empty."""

    old: range
    new: range


def split_lines(content: bytes) -> list[bytes]:
    """Split into lines that keep their ends. As in git, only a line feed ends a line."""
    return re.findall(rb"[^\n]*\n|[^\n]+", content)


def hunks(old: Sequence[AnyStr], new: Sequence[AnyStr]) -> list[Hunk]:
    """The places where two versions differ."""
    # Trimming the shared ends keeps a small edit to a large file quick.
    most = min(len(old), len(new))
    start = next((n for n in range(most) if old[n] != new[n]), most)
    end = next((n for n in range(most - start) if old[-1 - n] != new[-1 - n]), most - start)
    matcher = difflib.SequenceMatcher(
        None, old[start : len(old) - end], new[start : len(new) - end]
    )
    return [
        Hunk(range(start + a, start + b), range(start + c, start + d))
        for kind, a, b, c, d in matcher.get_opcodes()
        if kind != "equal"
    ]


def with_hunks(old: Sequence[AnyStr], new: Sequence[AnyStr], chosen: list[Hunk]) -> list[AnyStr]:
    """The old lines, with only the chosen hunks taken from the new."""
    lines = list(old)
    for hunk in reversed(chosen):
        lines[hunk.old.start : hunk.old.stop] = new[hunk.new.start : hunk.new.stop]
    return lines
