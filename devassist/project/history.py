"""What git last had for the Python files that changed lately.

Only commands that read objects are run. They start no hook, filter, monitor or fetch.
"""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from .snapshot import Snapshot

MOST_FILES = 50
LARGEST_FILE = 1024**2
SECONDS = 5


def earlier_texts(snapshot: Snapshot) -> dict[str, str]:
    """From HEAD for files that differ from it; if none does, from before the last commit."""
    if not os.path.exists(snapshot.root / ".git"):
        return {}
    try:
        return _differing(snapshot, "HEAD") or _differing(snapshot, "HEAD~")
    except (OSError, subprocess.SubprocessError, ValueError):
        return {}  # No git, no such commit, or objects that a partial clone lacks.


def _differing(snapshot: Snapshot, commit: str) -> dict[str, str]:
    names = {}
    for row in _git(snapshot, "ls-tree", "-r", "-z", commit).split(b"\0")[:-1]:
        about, _, raw_path = row.partition(b"\t")
        mode, _, name = about.decode().split()
        path = os.fsdecode(raw_path)
        file = snapshot.file(path) if path.endswith(".py") and mode.startswith("100") else None
        if file and len(file.content) <= LARGEST_FILE and not _is_object(file.content, name):
            names[path] = name
    if not 0 < len(names) <= MOST_FILES:  # A change to everything points at nothing.
        return {}
    texts = {}
    rest = _git(snapshot, "cat-file", "--batch", given="\n".join(names.values()) + "\n")
    for path in names:
        header, _, rest = rest.partition(b"\n")
        size = int(header.split()[-1])
        text, rest = rest[:size].decode("utf-8-sig", "replace"), rest[size + 1 :]
        if size <= LARGEST_FILE:
            texts[path] = text.replace("\r\n", "\n")
    return texts


def _is_object(content: bytes, name: str) -> bool:
    digest = hashlib.sha1 if len(name) == 40 else hashlib.sha256
    forms = {content, content.replace(b"\r\n", b"\n")}
    return any(digest(b"blob %d\0%s" % (len(form), form)).hexdigest() == name for form in forms)


def _git(snapshot: Snapshot, *arguments: str, given: str = "") -> bytes:
    folders = (f for f in os.get_exec_path() if not Path(f).resolve().is_relative_to(snapshot.root))
    if not (git := shutil.which("git", path=os.pathsep.join(filter(os.path.isabs, folders)))):
        raise FileNotFoundError("git")
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
    # Named outright, or git would take a folder of the project that looks like one for its own.
    places = f"--git-dir={snapshot.root / '.git'}", f"--work-tree={snapshot.root}"
    return subprocess.run(
        [git, "--no-pager", *places, "-c", "core.fsmonitor=false", *arguments],
        cwd=snapshot.project,
        env=env,
        input=given.encode(),
        capture_output=True,
        timeout=SECONDS,
        check=True,
    ).stdout
