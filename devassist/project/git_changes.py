"""What git last had for the Python files that changed lately."""

import os

from ..util.git import GitError, is_object, run_git
from .snapshot import Snapshot

MOST_FILES = 50
LARGEST_FILE = 1024**2


def earlier_texts(snapshot: Snapshot) -> dict[str, str]:
    """The text in HEAD of each file that differs from it; if none does, that of the commit before."""
    if not os.path.exists(snapshot.root / ".git"):
        return {}
    try:
        return _differing(snapshot, "HEAD") or _differing(snapshot, "HEAD~")
    except (GitError, ValueError):
        return {}  # No git, no such commit, or objects that a partial clone lacks.


def _differing(snapshot: Snapshot, commit: str) -> dict[str, str]:
    names = {}
    listing = run_git(snapshot.root, snapshot.project, "ls-tree", "-r", "-z", commit)
    for row in listing.split(b"\0")[:-1]:
        about, _, raw_path = row.partition(b"\t")
        mode, _, name = about.decode().split()
        path = os.fsdecode(raw_path)
        file = snapshot.file(path) if path.endswith(".py") and mode.startswith("100") else None
        if file and len(file.content) <= LARGEST_FILE and not is_object(file.content, name):
            names[path] = name
    if not 0 < len(names) <= MOST_FILES:  # A change to everything points at nothing.
        return {}
    texts = {}
    wanted = "".join(f"{name}\n" for name in names.values())
    rest = run_git(snapshot.root, snapshot.project, "cat-file", "--batch", given=wanted)
    for path in names:
        header, _, rest = rest.partition(b"\n")
        size = int(header.split()[-1])
        text, rest = rest[:size].decode("utf-8-sig", "replace"), rest[size + 1 :]
        if size <= LARGEST_FILE:
            texts[path] = text.replace("\r\n", "\n")
    return texts
