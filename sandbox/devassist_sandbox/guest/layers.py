"""Copies of layers, for a sandbox that cannot overlay them."""

from __future__ import annotations

import contextlib
import os
import stat

TYPE_CHECKING = False  # Importing `typing` would slow every start.
if TYPE_CHECKING:
    from typing import Callable, Iterator

ORIGINALS = "/.layers"  # A layer that is to be copied is mounted here, under its whole path.
MAX_CACHE_BYTES = 512 * 1024**2


def walk(folder: str) -> Iterator[tuple[str, os.stat_result]]:
    """Every path under a folder with its status, parents first. Links are not followed."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            yield entry.path, entry.stat(follow_symlinks=False)
            if entry.is_dir(follow_symlinks=False):
                yield from walk(entry.path)


def worth_copying(source: str) -> list[tuple[str, os.stat_result]]:
    """All that a layer holds, or nothing of a large cache, which its tool will build again."""
    is_environment = os.path.exists(f"{source}/pyvenv.cfg")
    is_cache = not is_environment and os.path.basename(source) != "node_modules"
    found, size = [], 0
    for path, status in walk(source):
        found.append((path, status))
        size += status.st_size
        if is_cache and size > MAX_CACHE_BYTES:
            return []
    return found


def copy_layer(source: str, target: str, moved: Callable[[str], str]) -> None:
    """Copy a layer with its files' times, which build tools compare.

    `moved` gives a link's target as it is in the sandbox, so that no write follows one out.
    """
    import shutil

    os.makedirs(target, exist_ok=True)
    for path, status in worth_copying(source):
        copy = target + path[len(source) :]
        if os.path.lexists(copy):  # Another mount.
            continue
        # A tool on the host may be at work in it, and some files may be closed to us.
        with contextlib.suppress(FileNotFoundError, PermissionError):
            if stat.S_ISDIR(status.st_mode):
                os.mkdir(copy)
            elif stat.S_ISLNK(status.st_mode):
                os.symlink(moved(os.readlink(path)), copy)
            elif stat.S_ISREG(status.st_mode):
                shutil.copyfile(path, copy)
                os.chmod(copy, status.st_mode & 0o777)
                os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
            else:  # A masked file is /dev/null.
                open(copy, "x").close()
