"""Deciding what goes into the sandbox, from names and sizes alone."""

import functools
import os
import stat
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from devassist_sandbox import FileEntry

from ..errors import UsageError
from ..text import some_of
from . import kinds
from .ignore import IgnoreRules, globs
from .samples import Samples

MB = 1024**2
MAX_FILES = 200_000
MAX_BYTES = 2048 * MB
MAX_FILE_BYTES = 512 * MB
MAX_IGNORED_BYTES = 256 * MB
MAX_NEIGHBOUR_FILES = 20_000
MAX_NEIGHBOUR_BYTES = 200 * MB
MAX_NEIGHBOUR_FILE_BYTES = 16 * MB
ADVICE = "point at a sub-folder, or leave data out with --exclude"


def repository_root(project: Path) -> Path:
    """A home folder under git holds a person's dotfiles, and is no project's repository."""
    for folder in (project, *project.parents):
        if folder in (Path.home(), folder.parent):
            break
        if os.path.exists(folder / ".git"):
            inner = project.relative_to(folder).as_posix()
            foreign = folder != project and IgnoreRules(folder, folder).ignored_part(f"{inner}/_")
            return project if foreign else folder
    return project


def folders_up_to_root(project: Path, root: Path) -> list[Path]:
    return [folder for folder in (project, *project.parents) if folder.is_relative_to(root)]


@dataclass
class Survey:
    project: Path
    root: Path
    ignore: IgnoreRules
    entries: list[FileEntry] = field(default_factory=list)
    node_modules: list[Path] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    """Secrets, and whatever else exists but stays out."""

    @functools.cached_property
    def samples(self) -> Samples:
        return Samples(self.root, self.project)


def survey(
    project: Path,
    root: Path,
    exclude: tuple[str, ...],
    mounts: Collection[Path],
    warn: Callable[[str], None],
) -> Survey:
    found = Survey(project, root, IgnoreRules(root, project))
    excluded = globs(exclude).match_file if exclude else lambda _: False
    mounted = {str(path) for path in mounts}
    for entry in _walk(found, project, mounted, excluded):
        found.entries.append(entry)
        if len(found.entries) > MAX_FILES:
            raise UsageError(f"{project} has more than {MAX_FILES:,} files; {ADVICE}")
    if sum(entry.size for entry in found.entries) > MAX_IGNORED_BYTES:
        _leave_out_bulky_ignored_files(found, warn)
    _check_sizes(found)
    if root != project:
        _add_neighbours(found, _walk(found, root, mounted | {str(project)}, excluded), warn)
    return found


def _walk(
    found: Survey, top: Path, skipped: set[str], excluded: Callable[[str], bool]
) -> Iterator[FileEntry]:
    """Breadth first, so that a walk that is cut short still has the top-level settings."""
    folders = deque([str(top)])
    while folders:
        folder = folders.popleft()
        prefix = Path(os.path.relpath(folder, found.project)).as_posix() + "/"
        prefix = prefix.removeprefix("./")
        try:
            with os.scandir(folder) as listing:
                items = [(item, item.stat(follow_symlinks=False)) for item in listing]
        except OSError:
            found.withheld.append(prefix.rstrip("/"))
            continue
        for item, status in sorted(items, key=lambda pair: pair[0].name):
            path, is_dir = prefix + item.name, stat.S_ISDIR(status.st_mode)
            if item.path in skipped or item.name.lower() in kinds.VERSION_CONTROL:
                continue
            if kinds.is_cache(item.name) or (is_dir and kinds.is_python_environment(item.path)):
                continue
            is_secret = kinds.is_secret_name(item.name) and path not in found.samples
            if is_secret or excluded(path + "/" * is_dir):
                found.withheld.append(path)
            elif is_dir and item.name == kinds.NODE_MODULES:
                found.node_modules.append(Path(item.path))
            elif is_dir:
                folders.append(item.path)
                yield FileEntry(path, status.st_mode, 0, 0)
            elif stat.S_ISLNK(status.st_mode):
                yield FileEntry(path, status.st_mode, 0, 0, _link_target(item.path, found.root))
            elif stat.S_ISREG(status.st_mode):
                yield FileEntry(path, status.st_mode, status.st_size, status.st_mtime_ns)


def _link_target(link: str, root: Path) -> str:
    """An absolute link into the project must lead into the copy, wherever that is."""
    target = os.readlink(link)
    if os.path.isabs(target) and Path(target).is_relative_to(root):
        return os.path.relpath(target, os.path.dirname(link))
    return target


def _leave_out_bulky_ignored_files(found: Survey, warn: Callable[[str], None]) -> None:
    parts = [found.ignore.ignored_part(entry.path) for entry in found.entries]
    sizes: Counter[str] = Counter()
    for entry, part in zip(found.entries, parts, strict=True):
        if part:
            sizes[part] += entry.size
    left_out: dict[str, None] = {}
    total = sizes.total()
    for part, size in sizes.most_common():
        if total > MAX_IGNORED_BYTES:
            left_out[part] = None
            total -= size
    if left_out:
        pairs = zip(found.entries, parts, strict=True)
        found.entries = [entry for entry, part in pairs if part not in left_out]
        found.withheld += left_out
        warn(
            f"Git-ignored files are over {MAX_IGNORED_BYTES // MB} MB, so these stay out of the"
            f" sandbox: {some_of(left_out)}. Pass --mount PATH if the tests need one."
        )


def _check_sizes(found: Survey) -> None:
    for entry in found.entries:
        if entry.size > MAX_FILE_BYTES:
            raise UsageError(f"{entry.path} is over {MAX_FILE_BYTES // MB} MB; {ADVICE}")
    if sum(entry.size for entry in found.entries) > MAX_BYTES:
        raise UsageError(f"{found.project} holds over {MAX_BYTES // MB} MB; {ADVICE}")


def _add_neighbours(
    found: Survey, entries: Iterator[FileEntry], warn: Callable[[str], None]
) -> None:
    size = 0
    for count, entry in enumerate(entries):
        if entry.size > MAX_NEIGHBOUR_FILE_BYTES:
            found.withheld.append(entry.path)
            continue
        size += entry.size
        if count >= MAX_NEIGHBOUR_FILES or size > MAX_NEIGHBOUR_BYTES:
            warn(
                f"The rest of {found.root} is too large to show the sandbox whole."
                " Pass --mount PATH for the folders that the tests need."
            )
            return
        found.entries.append(entry)
