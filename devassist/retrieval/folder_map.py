"""A map of the project's folders, one a line."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence

from ..project.snapshot import Snapshot
from .files import is_ignored_folder
from .room import Room

NAMES_PER_FOLDER = 20
RELEVANT_FOLDERS = 6
MAX_FILES_CHECKED = 5000
LAST_LINE_BYTES = 30


def folder_map(snapshot: Snapshot, relevant: Sequence[str], size: int) -> str:
    """The top folder, then those of the relevant files, then the rest from the top down."""
    folders: dict[str, list[str]] = defaultdict(list)
    for path in dict.fromkeys([*relevant, *snapshot.paths]):
        folders[path.rpartition("/")[0]].append(path)
    first = list(dict.fromkeys(map(posixpath.dirname, relevant)))[:RELEVANT_FOLDERS]
    rest = sorted(folders, key=lambda folder: (folder.count("/"), folder))
    order = [
        folder
        for folder in dict.fromkeys(["", *first, *rest])
        if folder in first or not (folder.startswith(".") or is_ignored_folder(snapshot, folder))
    ]
    tops = sorted({folder.partition("/")[0] + "/" for folder in order if folder})
    room, unchecked = Room(size - LAST_LINE_BYTES), MAX_FILES_CHECKED
    for number, folder in enumerate(order):
        paths = sorted(folders[folder], key=lambda path: posixpath.basename(path).startswith("."))
        names, checked = _first_names(snapshot, paths, unchecked)
        unchecked -= checked
        if len(paths) > checked and names:
            names[-1] += f" and {len(paths) - checked} more"
        if not folder and len(order) > RELEVANT_FOLDERS:  # Some may get no line of their own.
            names = tops[:NAMES_PER_FOLDER] + names
        if unchecked <= 0 or (names and not room.add(f"{folder or '.'}/: {', '.join(names)}")):
            room.left += LAST_LINE_BYTES
            room.add(f"({len(order) - number} more folders)")
            break
    return room.text


def _first_names(snapshot: Snapshot, paths: list[str], most_checked: int) -> tuple[list[str], int]:
    """The names of the first files that git does not ignore, and how many were looked at."""
    names: list[str] = []
    checked = 0
    for path in paths[: min(most_checked, MAX_FILES_CHECKED // 10)]:
        if len(names) == NAMES_PER_FOLDER:
            break
        checked += 1
        if not snapshot.ignore.ignored_part(path):
            names.append(posixpath.basename(path))
    return names, checked
