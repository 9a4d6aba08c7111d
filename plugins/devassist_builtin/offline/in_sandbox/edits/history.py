"""Taking back a part of the change that git shows: one token, one line or one hunk."""

from __future__ import annotations

import difflib
import re
from typing import Iterator

from ..source import Source
from .edit import Edit

TOKEN = re.compile(r"""\s+|#.*|"[^"\n]*"|'[^'\n]*'|\w+|[-+*/%<>=!&|^]+|.""")
MAX_LINES, MAX_TOKENS = 3000, 600
"""Beyond these, comparing would take too long."""


def reverts(source: Source, earlier: str) -> Iterator[Edit]:
    before = re.findall(r"[^\n]*\n|[^\n]+", earlier.replace("\r\n", "\n"))
    for a, b, c, d in _changes(source.lines, before, MAX_LINES):
        start, now, then = source.line_starts[a], "".join(source.lines[a:b]), "".join(before[c:d])
        if _code(now) == _code(then):
            continue
        # The smaller the part, the more of what the author meant to do is kept.
        tokens, old_tokens = TOKEN.findall(now), TOKEN.findall(then)
        for e, f, g, h in _changes(tokens, old_tokens, MAX_TOKENS) if now and then else ():
            old, new = "".join(tokens[e:f]), "".join(old_tokens[g:h])
            if _code(old) != _code(new) and _depth(old) == _depth(new):
                offset = start + sum(map(len, tokens[:e]))
                yield Edit(offset, offset + len(old), new, 1.0 if "\n" not in old + new else 0.6)
        for line, then_line in zip(range(a, b), before[c:d]) if b - a == d - c else ():
            if _code(source.lines[line]) != _code(then_line):
                yield _trimmed(source.line_starts[line], source.lines[line], then_line, 0.9)
        yield _trimmed(start, now, then, 0.9 / max(1, b - a) ** 0.5)


def _changes(one: list[str], other: list[str], most: int) -> list[tuple[int, int, int, int]]:
    head = next((n for n, (a, b) in enumerate(zip(one, other)) if a != b), 0)
    if max(len(one), len(other)) - head > most:
        return []
    changes = difflib.SequenceMatcher(None, one[head:], other[head:], len(one) > 600).get_opcodes()
    return [
        (a + head, b + head, c + head, d + head) for kind, a, b, c, d in changes if kind != "equal"
    ]


def _code(text: str) -> list[str]:
    """Its lines without comments, and with no spaces but the indentation."""
    lines = []
    for line in text.splitlines():
        tokens = [each for each in TOKEN.findall(line) if each.strip() and each[0] != "#"]
        if tokens:
            lines.append(line[: len(line) - len(line.lstrip())] + " ".join(tokens))
    return lines


def _depth(text: str) -> int:
    return sum((each in "([{") - (each in ")]}") for each in TOKEN.findall(text))


def _trimmed(start: int, old: str, new: str, weight: float) -> Edit:
    """Without the last line's end, so that the edit stays inside its function."""
    if old.endswith("\n") and new.endswith("\n"):
        old, new = old[:-1], new[:-1]
    return Edit(start, start + len(old), new, weight)
