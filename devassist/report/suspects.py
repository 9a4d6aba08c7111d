"""The first ranking of suspect lines, and which of them the patch changed."""

from dataclasses import dataclass

from ..events.types import RankedExcerpt, SuspectsRanked
from ..journal.reader import Journal
from .diff import FileDiff


@dataclass(frozen=True)
class SourceLine:
    """A line of an excerpt, with its rank if it is a suspect."""

    number: int
    text: str
    rank: int | None
    is_patched: bool


@dataclass(frozen=True)
class SuspectExcerpt:
    """Consecutive lines of one file, around some suspects."""

    path: str
    name: str
    lines: list[SourceLine]


@dataclass(frozen=True)
class Suspects:
    """A ranking of suspect lines, as excerpts. `follows_edits` if the code was already edited."""

    excerpts: list[SuspectExcerpt]
    follows_edits: bool

    def best(self, most: int) -> list[tuple[SuspectExcerpt, SourceLine]]:
        """The best-ranked lines, and then any patched line that ranks lower."""
        ranked = [(each, line) for each in self.excerpts for line in each.lines if line.rank]
        ranked.sort(key=lambda pair: pair[1].rank or 0)
        return ranked[:most] + [pair for pair in ranked[most:] if pair[1].is_patched]


def suspects_of(journal: Journal, files: list[FileDiff]) -> Suspects | None:
    """The run's first ranking that holds any line, with the patched lines marked."""
    for event in journal.every(SuspectsRanked):
        # After an edit, the ranking's line numbers are no longer the diff's.
        follows_edits = event.revision > 0
        excerpts = [_excerpt(each, [] if follows_edits else files) for each in event.excerpts]
        if any(excerpt.lines for excerpt in excerpts):
            return Suspects(excerpts, follows_edits)
    return None


def _excerpt(excerpt: RankedExcerpt, files: list[FileDiff]) -> SuspectExcerpt:
    path = excerpt.path
    ranks = {each.line: each.rank for each in excerpt.ranked}
    patched = {
        line.old
        for file in files
        if file.path == path
        for line in file.lines
        if line.kind == "removed"
    }
    numbered = enumerate(excerpt.source, excerpt.first_line)
    lines = [SourceLine(n, text, ranks.get(n), n in patched) for n, text in numbered]
    return SuspectExcerpt(path, excerpt.name, lines)
