"""The ranking, as a model reads it."""

from collections.abc import Callable

from .suspects import Location, Suspect

MAX_CHARACTERS = 5000
LISTED, LISTED_PER_PLACE, SHOWN = 10, 3, 5
WINDOW_LINES, LINE_WIDTH = 36, 160


def describe_suspects(location: Location, read_text: Callable[[str], str]) -> str:
    if not location.suspects:
        return f"No suspects: {location.why_none}."
    places = by_place(location.suspects)
    chosen = {suspect for place in places for suspect in place[:LISTED_PER_PLACE]}
    listed = [suspect for suspect in location.suspects if suspect in chosen][:LISTED]
    text = "Suspects, most likely first:\n" + "\n".join(str(each)[:200] for each in listed)
    for place in places[:SHOWN]:
        lines = read_text(place[0].path).split("\n")
        for size in (WINDOW_LINES, WINDOW_LINES // 3):
            excerpt = _excerpt(place[0], lines, size)
            if len(text) + len(excerpt) <= MAX_CHARACTERS:
                text += excerpt
                break
    return text


def by_place(suspects: list[Suspect]) -> list[list[Suspect]]:
    """Grouped by function or constant, in the order of each group's best line."""
    places: dict[tuple[str, int], list[Suspect]] = {}
    for suspect in suspects:
        places.setdefault((suspect.path, suspect.first), []).append(suspect)
    return list(places.values())


def _excerpt(suspect: Suspect, lines: list[str], size: int) -> str:
    first = max(suspect.first, min(suspect.line - size // 2, suspect.last - size + 1))
    last = min(suspect.last, first + size - 1, len(lines))
    is_whole = (first, last) == (suspect.first, suspect.last)
    extent = "" if is_whole else f", part of lines {suspect.first}-{suspect.last}"
    numbered = (f"{n:>4} {lines[n - 1][:LINE_WIDTH]}".rstrip() for n in range(first, last + 1))
    return f"\n\n{suspect.path} ({suspect.name}{extent}):\n" + "\n".join(numbered)
