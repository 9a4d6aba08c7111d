"""A patch in a form that still applies when other parts of its files have changed."""

import os
import posixpath
import stat
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence

from ..project.lines import Hunk, hunks, split_lines
from ..project.patch import Change, FileState, Patch
from ..project.snapshot import Snapshot
from .entries import FileEdit, Lines, Replacement, digest

CONTEXT_LINES = 2
LONGEST_NAME, LONGEST_PATH = 255, 1024


class _DoesNotFit(Exception):
    """A remembered edit cannot be applied to the project as it is now."""


def edits_of(patch: Patch) -> tuple[FileEdit, ...]:
    """Turn a patch into edits that are placed by their context, not by line numbers."""
    return tuple(map(_edit_of, patch))


def marks_of(patch: Patch) -> tuple[str, ...]:
    """A hash for each hunk, the same wherever in its file it is and whatever else changes."""
    marks = []
    for path, before, after in patch:
        # Without blank lines, which unrelated patches add alike.
        old, new = (
            [x for x in _without_ends(_lines(state)) if x.strip()] for state in (before, after)
        )
        marks += [
            digest(path, sorted(old[n] for n in hunk.old), sorted(new[n] for n in hunk.new))
            for hunk in hunks(old, new)
        ] or [digest(path)]
    return tuple(dict.fromkeys(marks))


def is_one_hunk(edits: Sequence[FileEdit]) -> bool:
    """Whether the edits change just one place.

    A change of mode counts as one, except that a new file's is part of the file.
    """
    modes = sum(edit.action == "change" and edit.executable is not None for edit in edits)
    return len(edits) == 1 and len(edits[0].replacements) + modes <= 1


def patch_from(
    edits: Sequence[FileEdit], snapshot: Snapshot, why_unwritable: Callable[[str], str | None]
) -> Patch:
    """Turn remembered edits into a patch against the snapshot.

    It is empty unless every edit fits. One that is already in place is left out.
    """
    try:
        _check_paths([edit.path for edit in edits], snapshot, why_unwritable)
        changes = [_change_from(edit, snapshot.file(edit.path)) for edit in edits]
    except (_DoesNotFit, UnicodeError):
        return ()
    return tuple(sorted(change for change in changes if change.before != change.after))


def _edit_of(change: Change) -> FileEdit:
    path, before, after = change
    old, new = _lines(before), _lines(after)
    executable, bom = (
        test(after) if after and test(after) != test(before) else None
        for test in (_is_executable, _has_bom)
    )
    if not (before and after):
        whole = Replacement((), old, new, ())
        return FileEdit(path, "create" if after else "delete", (whole,), executable, bom)
    bare = _without_ends(old)
    replacements = tuple(_with_context(hunk, old, new, bare) for hunk in hunks(old, new))
    return FileEdit(path, "change", replacements, executable, bom)


def _with_context(hunk: Hunk, old: Lines, new: Lines, bare: Lines) -> Replacement:
    """A hunk as a replacement, with as much context as it takes to name one place."""
    start, stop, width = hunk.old.start, hunk.old.stop, CONTEXT_LINES
    while len(_places(bare[max(0, start - width) : stop + width], bare)) > 1:
        width *= 2
    above, below = old[max(0, start - width) : start], old[stop : stop + width]
    return Replacement(above, old[start:stop], new[hunk.new.start : hunk.new.stop], below)


def _check_paths(
    paths: list[str], snapshot: Snapshot, why_unwritable: Callable[[str], str | None]
) -> None:
    taken = {entry.path for entry in snapshot.entries if not stat.S_ISDIR(entry.mode)}
    for path in paths:
        raw = os.fsencode(path)
        too_long = len(raw) > LONGEST_PATH or max(map(len, raw.split(b"/"))) > LONGEST_NAME
        if too_long or path != posixpath.normpath(path) or why_unwritable(path):
            raise _DoesNotFit
        # A new file may take neither a folder's place nor a file for its folder.
        clashes = path not in snapshot and any(
            other.startswith(f"{path}/") or path.startswith(f"{other}/")
            for other in (*taken, *paths)
        )
        if clashes or paths.count(path) > 1 or os.path.isdir(snapshot.project / path):
            raise _DoesNotFit


def _change_from(edit: FileEdit, before: FileState | None) -> Change:
    lines = _lines(before)
    if edit.action == "change":
        if not before:
            raise _DoesNotFit
        lines = _replaced(lines, edit.replacements)
    else:
        whole = tuple(line for each in edit.replacements for line in (*each.old, *each.new))
        if before and _without_ends(lines) != _without_ends(whole):
            raise _DoesNotFit
        if edit.action == "delete":
            return Change(edit.path, before, None)
        lines = lines if before else whole
    mode = before.mode if before else 0o644
    if edit.executable is not None:
        mode = mode | (mode & 0o444) >> 2 if edit.executable else mode & ~0o111
    bom = _has_bom(before) if edit.bom is None else edit.bom
    content = "".join(lines).encode("utf-8", "surrogateescape")
    if bom:
        content = BOM_UTF8 + content
    return Change(edit.path, before, FileState(content, mode))


def _replaced(lines: Lines, replacements: Sequence[Replacement]) -> Lines:
    bare, line_end = _without_ends(lines), _line_end(lines)
    result: list[str] = []
    done = 0
    for each in replacements:
        sought = (*each.above, *each.old, *each.below)
        places = _places(_without_ends(sought), bare)
        if _is_in_place(each, places, bare):
            continue
        if len(places) != 1 or (start := places[0] + len(each.above)) < done:
            raise _DoesNotFit
        new = each.new
        if lines[places[0] : places[0] + len(sought)] != sought:  # Checked out with other ends.
            new = tuple(
                line.rstrip("\r\n") + (line_end if line.endswith("\n") else "") for line in new
            )
        result += [*lines[done:start], *new]
        done = start + len(each.old)
    result += lines[done:]
    # What was the last line, and had no end, may have others after it now.
    ended = [line if line.endswith("\n") else line + line_end for line in result[:-1]]
    return (*ended, *result[-1:])


def _is_in_place(each: Replacement, places: list[int], bare: Lines) -> bool:
    """Whether the file already holds the replacement's result."""
    made = _places(_without_ends(each.above + each.new + each.below), bare)
    if not places:
        return bool(made)
    # Lines added at a file's edge leave their context whole, so it is still found.
    is_at_an_edge = not each.old and not (each.above and each.below)
    return is_at_an_edge and places[0] - (0 if each.above else len(each.new)) in made


def _places(block: Lines, lines: Lines) -> list[int]:
    """Every index at which the block occurs in the lines."""
    if not block:
        return [] if lines else [0]
    starts = (number for number, line in enumerate(lines) if line == block[0])
    return [start for start in starts if lines[start : start + len(block)] == block]


def _lines(state: FileState | None) -> Lines:
    lines = split_lines(state.content.removeprefix(BOM_UTF8)) if state else []
    return tuple(line.decode("utf-8", "surrogateescape") for line in lines)


def _without_ends(lines: Lines) -> Lines:
    return tuple(line.rstrip("\r\n") for line in lines)


def _line_end(lines: Lines) -> str:
    return (
        "\r\n" if 2 * sum(line.endswith("\r\n") for line in lines) >= max(len(lines), 1) else "\n"
    )


def _has_bom(state: FileState | None) -> bool:
    return state is not None and state.content.startswith(BOM_UTF8)


def _is_executable(state: FileState | None) -> bool:
    return state is not None and bool(state.mode & 0o100)
