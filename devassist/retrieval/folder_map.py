"""A map of the project's folders, one a line."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence

from ..project.snapshot import Snapshot
from .files import is_ignored_folder
from .size_limit import SizeLimit

NAMES_PER_FOLDER = 20
RELEVANT_FOLDERS = 6
MAX_CHECKS, MAX_CHECKS_PER_LINE = 5000, 500
"""Of paths against git's rules, which are slow to apply."""
LAST_LINE_BYTES = 30


def folder_map(snapshot: Snapshot, relevant: Sequence[str], size: int) -> str:
    """List folders with their files, within `size` bytes.

    The top folder comes first, then those of the relevant files, then the rest from the top down.
    """
    folders: dict[str, list[str]] = defaultdict(list)
    for path in dict.fromkeys([*relevant, *snapshot.paths]):
        folders[path.rpartition("/")[0]].append(path)
    first = list(dict.fromkeys(map(posixpath.dirname, relevant)))[:RELEVANT_FOLDERS]
    rest = sorted(folders, key=lambda folder: (folder.count("/"), folder))
    order = [
        each for each in dict.fromkeys(["", *first, *rest]) if each in first or each[:1] != "."
    ]
    room = SizeLimit(size - LAST_LINE_BYTES)
    checks_left = MAX_CHECKS
    for number, folder in enumerate(order):
        checks_left -= 1
        line = ""
        if not is_ignored_folder(snapshot, folder):
            names, checked = _first_names(snapshot, folders[folder])
            checks_left -= checked
            if not folder and len(order) > RELEVANT_FOLDERS:  # Some may get no line of their own.
                names = _top_folders(snapshot, order) + names
            if names:
                line = f"{folder or '.'}/: {', '.join(names)}"
        if checks_left < 0 or (line and not room.add(line)):
            room.left += LAST_LINE_BYTES
            room.add(f"({len(order) - number} more folders)")
            break
    return room.text


def _top_folders(snapshot: Snapshot, folders: list[str]) -> list[str]:
    tops = sorted({folder.partition("/")[0] for folder in folders if folder})
    kept = [top + "/" for top in tops[:MAX_CHECKS_PER_LINE] if not is_ignored_folder(snapshot, top)]
    return kept[:NAMES_PER_FOLDER]


def _first_names(snapshot: Snapshot, paths: list[str]) -> tuple[list[str], int]:
    """The names of the first files that git does not ignore, and how many were looked at."""
    paths = sorted(paths, key=lambda path: posixpath.basename(path).startswith("."))
    names: list[str] = []
    checked = 0
    for path in paths[:MAX_CHECKS_PER_LINE]:
        if len(names) == NAMES_PER_FOLDER:
            break
        checked += 1
        if not snapshot.ignore.ignored_part(path):
            names.append(posixpath.basename(path))
    if names and checked < len(paths):
        names[-1] += f" and {len(paths) - checked} more"
    return names, checked
