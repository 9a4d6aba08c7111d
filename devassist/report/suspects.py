"""The first ranking of suspect lines, and which of them the patch changed."""

from dataclasses import dataclass

from .diff import FileDiff
from .fields import Fields
from .journal import Journal


@dataclass(frozen=True)
class SourceLine:
    number: int
    text: str
    rank: int | None
    is_patched: bool


@dataclass(frozen=True)
class Excerpt:
    path: str
    name: str
    lines: list[SourceLine]


@dataclass(frozen=True)
class Suspects:
    excerpts: list[Excerpt]
    follows_edits: bool

    def best(self, most: int) -> list[tuple[Excerpt, SourceLine]]:
        """Then any patched line that ranks lower."""
        ranked = [(each, line) for each in self.excerpts for line in each.lines if line.rank]
        ranked.sort(key=lambda pair: pair[1].rank or 0)
        return ranked[:most] + [pair for pair in ranked[most:] if pair[1].is_patched]


def suspects_of(journal: Journal, files: list[FileDiff]) -> Suspects | None:
    for event in journal.every("suspects"):
        # After an edit, the ranking's line numbers are no longer the diff's.
        follows_edits = event.count("revision") > 0
        excerpts = [
            _excerpt(each, [] if follows_edits else files) for each in event.parts("excerpts")
        ]
        if any(excerpt.lines for excerpt in excerpts):
            return Suspects(excerpts, follows_edits)
    return None


def _excerpt(fields: Fields, files: list[FileDiff]) -> Excerpt:
    path = fields.text("path")
    ranks = {each.count("line"): each.count("rank") for each in fields.parts("ranked")}
    patched = {
        line.old
        for file in files
        if file.path == path
        for line in file.lines
        if line.kind == "removed"
    }
    numbered = enumerate(fields.texts("source"), fields.count("first_line"))
    lines = [SourceLine(n, text, ranks.get(n), n in patched) for n, text in numbered]
    return Excerpt(path, fields.text("name"), lines)
