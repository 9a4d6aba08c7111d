"""A unified diff, taken apart into files and numbered lines."""

import itertools
import re
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["context", "added", "removed", "note"]
KINDS: dict[str, Kind] = {" ": "context", "+": "added", "-": "removed"}
_HUNK = re.compile(r"@@ -(\d{1,12})(?:,\d+)? \+(\d{1,12})")


@dataclass
class Line:
    """One line of a diff, with its numbers in the old file and in the new."""

    kind: Kind
    text: str
    old: int | None = None
    new: int | None = None
    differs: tuple[int, int] = (0, 0)
    """The part of `text` that sets it apart from the line that it replaces or is replaced by."""


@dataclass
class FileDiff:
    """The part of a diff that concerns one file."""

    path: str
    lines: list[Line] = field(default_factory=list)

    def count(self, kind: Kind) -> int:
        return sum(line.kind == kind for line in self.lines)


def files_of(patch: str, changed: list[str]) -> list[FileDiff]:
    """Split a diff into its files, under the names in `changed`.

    Those are relative to the project, whereas the diff's are to the repository's root.
    """
    files = [_file(text) for text in re.split(r"(?m)^diff --git ", patch)[1:]]
    if len(files) == len(changed):
        for file, path in zip(files, changed, strict=True):
            file.path = path
    return files


def _file(text: str) -> FileDiff:
    names, *rows = text.removesuffix("\n").split("\n")
    # The two names differ only in their first letter, and may hold spaces.
    file = FileDiff(names[len(names) // 2 + 1 :].strip('"').removeprefix("b/"))
    old = new = None
    for row in rows:
        if hunk := _HUNK.match(row):
            old, new = itertools.count(int(hunk[1])), itertools.count(int(hunk[2]))
            file.lines.append(Line("note", row))
        elif old and new and (kind := KINDS.get(row[:1])):
            before = None if kind == "added" else next(old)
            after = None if kind == "removed" else next(new)
            file.lines.append(Line(kind, row[1:], before, after))
        elif not row.startswith(("--- ", "+++ ")):
            file.lines.append(Line("note", row))
    _mark_differences(file.lines)
    return file


def _mark_differences(lines: list[Line]) -> None:
    """Set `differs` wherever some lines are replaced by as many others."""
    runs = [list(run) for _, run in itertools.groupby(lines, lambda line: line.kind)]
    for removed, added in itertools.pairwise(runs):
        if (removed[0].kind, added[0].kind) == ("removed", "added") and len(removed) == len(added):
            for old, new in zip(removed, added, strict=True):
                start = _shared_start(old.text, new.text)
                end = _shared_start(old.text[start:][::-1], new.text[start:][::-1])
                if old.text[:start].strip() or end:
                    old.differs = start, len(old.text) - end
                    new.differs = start, len(new.text) - end


def _shared_start(one: str, other: str) -> int:
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def within_limit(files: list[FileDiff], most_lines: int) -> list[tuple[FileDiff, int]]:
    """Each file and how many of its lines to show. A huge file does not crowd out the small."""
    shown, room = {}, most_lines
    by_size = sorted(range(len(files)), key=lambda index: len(files[index].lines))
    for done, index in enumerate(by_size):
        shown[index] = min(len(files[index].lines), room // (len(files) - done))
        room -= shown[index]
    return [(file, shown[index]) for index, file in enumerate(files)]
