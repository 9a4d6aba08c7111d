"""The search that `search_code` runs in the sandbox, where an endless pattern can be stopped.

It reads `[pattern, paths, texts]` as JSON, where `texts` stand in for some of the files.
It must run on Python 3.8, with only the standard library.
"""

from __future__ import annotations

import itertools
import json
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

MOST_MATCHES, MOST_WITH_CONTEXT = 100, 15
CONTEXT_LINES, WIDTH = 2, 200
GIVEN_TEXTS: dict[str, str] = {}


class Match(NamedTuple):
    """Where a match starts. Lines are counted from 0."""

    path: str
    line: int
    column: int


def read(path: str) -> str:
    """A file's text; empty if it is binary or gone."""
    if path in GIVEN_TEXTS:
        return GIVEN_TEXTS[path]
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            start = file.read(8000)
            return "" if "\0" in start else start + file.read()
    except OSError:
        return ""


def literal_matches(wanted: str, paths: list[str]) -> Iterator[Match]:
    """The lines on which the text starts. It may span several."""
    for path in paths:
        text, line, counted = read(path), 0, 0
        at = text.find(wanted)
        while at >= 0:
            line, counted = line + text.count("\n", counted, at), at
            yield Match(path, line, at - text.rfind("\n", 0, at) - 1)
            end = text.find("\n", at)
            at = text.find(wanted, end + 1) if end >= 0 else -1


def regex_matches(regex: re.Pattern[str], paths: list[str]) -> Iterator[Match]:
    """The lines that the regular expression matches."""
    for path in paths:
        for number, line in enumerate(lines_of(path)):
            match = regex.search(line)
            if match:
                yield Match(path, number, match.start())


def lines_of(path: str) -> list[str]:
    lines = read(path).split("\n")
    return lines if lines[-1] else lines[:-1]


def search(pattern: str, paths: list[str]) -> tuple[list[Match], str]:
    """The matches of the pattern as text and as a regular expression, and a note on them."""
    literal = list(itertools.islice(literal_matches(pattern, paths), MOST_MATCHES + 1))
    if not set(pattern) & set("\\.^$*+?{[|()"):
        return literal, ""
    try:
        regex = re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        return literal, "" if literal else f"[taken as text; as a regular expression: {error}]"
    others = list(itertools.islice(regex_matches(regex, paths), MOST_MATCHES + 1))
    # Code such as `a || b` or `[x, y]` is also an expression that matches nearly everything.
    if literal and (regex.search("") or len(others) > MOST_MATCHES):
        return literal, "[taken as text; to have a regular expression, put it in (?:...)]"
    return sorted({match[:2]: match for match in others + literal}.values()), ""


def shown(matches: list[Match]) -> Iterator[str]:
    """The matches in grep's form, with the lines around them if they are few."""
    context = CONTEXT_LINES if len(matches) <= MOST_WITH_CONTEXT else 0
    last = None
    for path, group in itertools.groupby(matches, lambda match: match.path):
        columns, lines = {match.line: match.column for match in group}, lines_of(path)
        near = {line + step for line in columns for step in range(-context, context + 1)}
        for number in sorted(n for n in near if 0 <= n < len(lines)):
            if context and last not in (None, (path, number - 1)):
                yield "--"
            mark, start = ":" if number in columns else "-", columns.get(number, 0) - WIDTH // 2
            start = max(0, min(start, len(lines[number]) - WIDTH))
            yield f"{path}{mark}{number + 1}{mark} {lines[number][start : start + WIDTH]}"
            last = path, number


def main() -> None:
    pattern, paths, texts = json.load(sys.stdin)
    GIVEN_TEXTS.update(texts)
    matches, note = search(pattern, paths)
    lines = list(shown(matches[:MOST_MATCHES])) or ["No matches."]
    if len(matches) > MOST_MATCHES:
        lines.append(f"[more than {MOST_MATCHES} matches; narrow the pattern or the path]")
    sys.stdout.write("\n".join([*lines, note]))


if __name__ == "__main__":
    main()
