"""The shared libraries on the user's LD_LIBRARY_PATH, without which a Python may not start."""

import contextlib
import os
import re
from pathlib import Path

from .grant import Grant, is_in_system

LIBRARY = re.compile(r".+\.so(\.\d[\w.]*)?")
MOST_SINGLE_MOUNTS = 64


def add_libraries(grant: Grant) -> None:
    """Pass the variable on, and show the libraries in its folders but nothing beside them."""
    # An empty or relative entry means wherever the user stood.
    folders = list(filter(os.path.isabs, os.environ.get("LD_LIBRARY_PATH", "").split(":")))
    if folders:
        grant.env["LD_LIBRARY_PATH"] = ":".join(folders)
    for folder in (Path(os.path.normpath(folder)) for folder in folders):
        if grant.is_users_own(folder) and not (is_in_system(folder) or grant.shows(folder)):
            with contextlib.suppress(OSError):
                _add_folder(grant, folder)


def _add_folder(grant: Grant, folder: Path) -> None:
    paths = sorted(folder.iterdir())
    libraries = [path for path in paths if LIBRARY.fullmatch(path.name) and path.is_file()]
    others = [path for path in paths if path not in libraries and not path.is_symlink()]
    holds_a_mount = any(mount.is_relative_to(folder) for mount in grant.mounts)
    is_few = len(libraries) <= max(MOST_SINGLE_MOUNTS, len(others))
    if is_few or holds_a_mount or grant.is_shared(folder):
        grant.mount(*libraries)
    else:  # Each mount and each mask costs time at every start.
        grant.mount(folder)
        grant.mount(*(path.resolve() for path in libraries if not grant.shows(path.resolve())))
        grant.masked += others
