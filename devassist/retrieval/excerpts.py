"""Numbered excerpts of definitions: which lines to show, and how."""

import re
from collections.abc import Collection, Iterable, Mapping

from .definitions import Definition
from .index import Index

LINE_WIDTH = 160
MAX_DECORATOR_LINES = 3
MAX_SCORED_LINES = 3000
_HEADING = re.compile(r"(\S.*?) \(.*\):")
_NUMBERED = re.compile(r" *(\d{1,9})(?: |$)")


def best_lines(
    definition: Definition, most: int, terms: Mapping[str, float], cited: Collection[int] = ()
) -> list[int]:
    """Choose about `most` line numbers of a definition to show.

    If it does not fit whole, they are its heading and the window that best meets the terms.
    """
    if len(definition.lines) <= most:
        return list(definition.lines)
    if len(definition.code_lines) <= most:
        return definition.code_lines
    first = definition.first
    if definition.heading - first > MAX_DECORATOR_LINES:
        first = definition.heading
    heading = list(range(first, definition.heading + 1))
    body = [number for number in definition.code_lines if number > definition.heading]
    size = max(1, most - len(heading))
    scores = Index(definition.file_lines[n - 1] for n in body[:MAX_SCORED_LINES]).scores(terms)
    for place, number in enumerate(body):
        if number in cited:
            scores[place] = size
    # Lines near the middle count for more, so that the best of them have context on both sides.
    totals = [0.0] * max(1, len(body) - size + 1)
    for place, score in sorted(scores.items()):
        for start in range(max(0, place - size + 1), min(place + 1, len(totals))):
            totals[start] += score * (1 - abs(place - start - size / 2) / size)
    start = totals.index(max(totals))
    return heading + body[start : start + size]


def excerpt(definition: Definition, numbers: list[int]) -> str:
    """Format some lines of a definition, under a heading with its file's path."""
    extent = f"lines {definition.first}-{definition.last}"
    if len(numbers) < len(definition.lines):
        extent = f"part of {extent}"
    elif definition.name:
        extent = ""
    label = ", ".join(filter(None, [definition.name[:LINE_WIDTH], extent]))
    return f"{definition.path} ({label}):\n{numbered(definition.file_lines, numbers)}"


def numbered(file_lines: list[str], numbers: Iterable[int]) -> str:
    """The lines with their numbers, and a mark at each gap."""
    shown: list[str] = []
    previous = None
    for number in numbers:
        if previous and number > previous + 1:
            shown.append("   ⋮")
        line = file_lines[number - 1]
        if len(line) > LINE_WIDTH:
            line = line[: LINE_WIDTH - 1] + "…"
        shown.append(f"{number:>4} {line}".rstrip())
        previous = number
    return "\n".join(shown)


def lines_shown(text: str) -> set[tuple[str, int]]:
    """The path and number of each line in a text of such excerpts, as the suspects are."""
    shown = set()
    path = None
    for line in text.split("\n"):
        if path and (number := _NUMBERED.match(line)):
            shown.add((path, int(number[1])))
        elif heading := _HEADING.fullmatch(line):
            path = heading[1]
    return shown
