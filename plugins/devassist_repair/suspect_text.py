"""The ranking, as a model reads it and as the journal keeps it."""

from collections.abc import Callable
from typing import Any

from .suspects import Location, Suspect

MAX_CHARACTERS = 5000
LISTED_PER_PLACE = (3, 2, 2, 1, 1, 1)
SHOWN = 5
WINDOW_LINES, LINE_WIDTH = 36, 160
RECORDED_RANKS, RECORDED_EXCERPTS, RECORDED_LINES = 30, 6, 24


def describe_suspects(location: Location, read_text: Callable[[str], str]) -> str:
    """The text that `locate_fault` returns: the top suspects, and their source."""
    places = by_place(location.suspects)
    listed = [
        suspect
        for place, count in zip(places, LISTED_PER_PLACE, strict=False)
        for suspect in place[:count]
    ]
    text = "Suspects, most likely first:\n" + "\n".join(str(each)[:200] for each in listed)
    for place in places[:SHOWN]:
        lines = read_text(place[0].path).split("\n")
        for size in (WINDOW_LINES, WINDOW_LINES // 3):
            excerpt = _excerpt(place[0], lines, size)
            if len(text) + len(excerpt) <= MAX_CHARACTERS:
                text += excerpt
                break
    return text


def recorded_excerpts(location: Location, read_text: Callable[[str], str]) -> list[dict[str, Any]]:
    """The excerpts of the `suspects` event, whose fields docs/reports.md promises.

    No line appears twice.
    """
    best_of_line: dict[tuple[str, int], Suspect] = {}
    for suspect in location.suspects:
        best_of_line.setdefault((suspect.path, suspect.line), suspect)
    excerpts: list[dict[str, Any]] = []
    holders: dict[tuple[str, int], dict[str, Any]] = {}
    for rank, suspect in enumerate([*best_of_line.values()][:RECORDED_RANKS], 1):
        path, line = suspect.path, suspect.line
        if (path, line) not in holders and len(excerpts) < RECORDED_EXCERPTS:
            lines = read_text(path).split("\n")
            first, last = _window(suspect, len(lines), RECORDED_LINES)
            taken = [number for file, number in holders if file == path]
            first = max([first, *(number + 1 for number in taken if number < line)])
            last = min([last, *(number - 1 for number in taken if number > line)])
            source = [_shortened(text) for text in lines[first - 1 : last]]
            place = {"path": path, "name": suspect.name, "first_line": first}
            excerpts.append({**place, "source": source, "ranked": []})
            holders |= {(path, number): excerpts[-1] for number in range(first, last + 1)}
        if holder := holders.get((path, line)):
            holder["ranked"].append({"line": line, "rank": rank, "score": round(suspect.score, 3)})
    return excerpts


def by_place(suspects: list[Suspect]) -> list[list[Suspect]]:
    """Group the suspects by function or constant, likeliest group first."""
    places: dict[tuple[str, int], list[Suspect]] = {}
    for suspect in suspects:
        places.setdefault((suspect.path, suspect.first), []).append(suspect)
    return sorted(places.values(), key=lambda place: -sum(each.score**2 for each in place))


def _window(suspect: Suspect, file_length: int, size: int) -> tuple[int, int]:
    first = max(suspect.first, min(suspect.line - size // 2, suspect.last - size + 1))
    return first, min(suspect.last, first + size - 1, file_length)


def _shortened(line: str) -> str:
    return line if len(line) <= LINE_WIDTH else line[: LINE_WIDTH - 1] + "…"


def _excerpt(suspect: Suspect, lines: list[str], size: int) -> str:
    first, last = _window(suspect, len(lines), size)
    is_whole = (first, last) == (suspect.first, suspect.last)
    extent = "" if is_whole else f", part of lines {suspect.first}-{suspect.last}"
    numbered = (f"{n:>4} {lines[n - 1][:LINE_WIDTH]}".rstrip() for n in range(first, last + 1))
    return f"\n\n{suspect.path} ({suspect.name}{extent}):\n" + "\n".join(numbered)
