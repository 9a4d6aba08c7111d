"""Choosing parts of a long text until a number of characters is used up."""

from typing import NamedTuple

MARK = "[...]"


class Span(NamedTuple):
    """A line or part of one, without its newline."""

    start: int
    end: int


class Excerpt:
    """The chosen parts of a text. They are shown in its order, with a mark at each cut."""

    def __init__(self, text: str, limit: int) -> None:
        self._text = text
        self._end_of: dict[int, int] = {}
        self._ends: set[int] = set()
        self.room = limit - len(MARK)

    def add(self, span: Span, keeping: int = 0) -> bool:
        """Choose a span, unless that would leave less room than `keeping`."""
        start, end = span
        if start in self._end_of:
            cost = end - self._end_of[start]
        elif start - 1 in self._ends and self._text[start - 1] == "\n":
            cost = end - start + 1
        else:
            cost = end - start + len(MARK) + 2
        if cost <= 0:
            return True
        if self.room - cost < keeping:
            return False
        self.room -= cost
        self._end_of[start] = end
        self._ends.add(end)
        return True

    def __str__(self) -> str:
        parts, shown = [], 0
        for start, end in sorted(self._end_of.items()):
            if start > shown:
                is_cut = not self._text[shown:start].isspace()
                parts.append(f"\n{MARK}\n" if is_cut else "\n")
            parts.append(self._text[max(start, shown) : end])
            shown = max(shown, end)
        if self._text[shown:].strip():
            parts.append(f"\n{MARK}")
        return "".join(parts).strip()
