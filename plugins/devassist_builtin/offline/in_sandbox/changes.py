"""Which lines are new since git last had the file."""

from __future__ import annotations

import difflib
from typing import Mapping

from .signs import Read
from .source import Lines


def changed_lines(earlier: Mapping[str, str], read: Read) -> Lines:
    """Where lines were only removed, their neighbours stand in for them."""
    changed: Lines = {}
    for path, text in earlier.items():
        old = [line.rstrip() for line in text.split("\n")]
        new = [line.rstrip() for line in read(path).text.split("\n")]
        lines = changed[path] = set()
        for kind, start, end, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes():
            if kind != "equal":
                lines.update(n + 1 for n in range(first, last) if _is_code(new[n]))
            if kind != "equal" and _code_in(old[start:end]) > _code_in(new[first:last]):
                before = (n for n in reversed(range(first)) if _is_code(new[n]))
                after = (n for n in range(last, len(new)) if _is_code(new[n]))
                lines |= {next(before, -1) + 1, next(after, -1) + 1} - {0}
    return changed


def _code_in(lines: list[str]) -> int:
    return sum(map(_is_code, lines))


def _is_code(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "#")
