"""Deciding what goes into the sandbox, from names, sizes and git's rules."""

import contextlib
import functools
import glob
import itertools
import os
import stat
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from devassist_sandbox import FileEntry

from ..util.errors import UsageError
from ..util.text import some_of
from . import excluded_files
from .build_products import (
    is_built_file,
    is_bundled_file,
    is_cargo_target,
    is_maven_target,
    is_package_metadata,
    toolchain_of,
)
from .ignore import IgnoreRules, globs
from .loadable_bundles import Loadable
from .sample_secrets import Samples

MB = 1024**2
MAX_FILES = 200_000
MAX_BYTES = 2048 * MB
MAX_FILE_BYTES = 512 * MB
MAX_IGNORED_BYTES = 256 * MB
MAX_SEARCHED_NAMES = 20_000
"""In one ignored folder, for build products. A larger folder is data."""
MAX_NEIGHBOUR_FILES = 20_000
MAX_NEIGHBOUR_BYTES = 200 * MB
MAX_NEIGHBOUR_FILE_BYTES = 16 * MB
ADVICE = "point at a sub-folder, or leave data out with --exclude"


def repository_root(project: Path) -> Path:
    """The top of the project's git repository, or the project itself if it is in none.

    A home folder under git holds a person's dotfiles, and is no project's repository.
    """
    for folder in (project, *project.parents):
        if folder in (Path.home(), folder.parent):
            break
        if os.path.exists(folder / ".git"):
            return project if folder != project and _ignores_all_of(project, folder) else folder
    return project


def _ignores_all_of(project: Path, repository: Path) -> bool:
    rules, inner = IgnoreRules(repository, repository), project.relative_to(repository).as_posix()
    return bool(rules.ignored_part(f"{inner}/_")) and all(
        rules.ignored_part(f"{inner}/{item.name}", item.is_dir()) for item in project.glob("*")
    )


@dataclass
class Scan:
    """What goes into a sandbox, and what stays out. Paths start at the project."""

    project: Path
    root: Path
    ignore: IgnoreRules
    entries: list[FileEntry] = field(default_factory=list)
    node_modules: list[Path] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    """Files and folders that exist but stay out: git-ignored, excluded or secret."""
    on_demand: list[str] = field(default_factory=list)
    """The bundled files and toolchain folders that were met. They go in if the tests load them."""

    @functools.cached_property
    def samples(self) -> Samples:
        return Samples(self.root, self.project)


def scan(
    project: Path,
    root: Path,
    exclude: tuple[str, ...],
    mounts: Collection[Path],
    warn: Callable[[str], None],
    commands: Iterable[str] = (),
) -> Scan:
    """List the files that go into a sandbox. `commands` are the given test and set-up commands."""
    ignore, warnings = IgnoreRules(root, project), list[str]()
    found = _filled(Scan(project, root, ignore), exclude, mounts, set(), warnings.append)
    if found.on_demand:
        files = {entry.path for entry in found.entries if stat.S_ISREG(entry.mode)}
        if loaded := Loadable(project, files, commands).among(found.on_demand):
            return _filled(Scan(project, root, ignore), exclude, mounts, loaded, warn)
    for warning in warnings:
        warn(warning)
    return found


def _filled(
    found: Scan,
    exclude: tuple[str, ...],
    mounts: Collection[Path],
    loaded: set[str],
    warn: Callable[[str], None],
) -> Scan:
    project, root = found.project, found.root
    excluded = globs(exclude).match_file if exclude else lambda _: False
    mounted = {str(path) for path in mounts}
    for entry in _Walk(found, mounted, excluded, loaded).entries_under(project):
        found.entries.append(entry)
        if len(found.entries) > MAX_FILES:
            raise UsageError(f"{project} has more than {MAX_FILES:,} files; {ADVICE}")
    if sum(entry.size for entry in found.entries) > MAX_IGNORED_BYTES:
        _leave_out_bulky_ignored_files(found, warn)
    _check_sizes(found)
    if root != project:
        _add_neighbours(found, _Walk(found, mounted | {str(project)}, excluded, loaded), warn)
    return found


def unmatched(patterns: Iterable[str], found: Scan, masked: Collection[str] = ()) -> Iterator[str]:
    """The patterns that match no file or folder, whether it goes in, stays out or is masked."""
    for pattern in patterns:
        plain = pattern.removeprefix("!")
        matches = globs([plain]).match_file
        if not (
            any(glob.iglob(plain.lstrip("/"), root_dir=found.project, include_hidden=True))
            or any(matches(f"{path}/") for path in (*found.withheld, *masked))
            or any(matches(_slashed(e.path, stat.S_ISDIR(e.mode))) for e in found.entries)
        ):
            yield pattern


def _slashed(path: str, is_folder: bool) -> str:
    return f"{path}/" if is_folder else path


class _Walk:
    """A walk that yields what goes in, and notes in the scan what stays out."""

    def __init__(
        self, found: Scan, mounted: set[str], excluded: Callable[[str], bool], loaded: set[str]
    ) -> None:
        self._found, self._mounted, self._excluded = found, mounted, excluded
        self._loaded = loaded
        self._whole: set[str] = set()
        """The ignored folders that go in with all that they hold."""
        self._wanted: set[str] = set()
        """Of what git ignores: build products, mounts, and the folders that lead to them."""
        self.is_full = False
        """Once it is set, all that is left stays out."""

    def entries_under(self, top: Path) -> Iterator[FileEntry]:
        """Walk breadth first, so that a walk that is cut short has the top-level settings."""
        found, folders = self._found, deque([(str(top), False)])
        while folders:
            folder, is_built = folders.popleft()
            prefix = Path(os.path.relpath(folder, found.project)).as_posix() + "/"
            prefix = prefix.removeprefix("./")
            if self.is_full:
                found.withheld.append(prefix.rstrip("/"))
                continue
            try:
                with os.scandir(folder) as listing:
                    items = [(item, item.stat(follow_symlinks=False)) for item in listing]
            except OSError:
                found.withheld.append(prefix.rstrip("/"))
                continue
            for item, status in sorted(items, key=lambda pair: pair[0].name):
                path, is_dir = prefix + item.name, stat.S_ISDIR(status.st_mode)
                if item.path in self._mounted or _is_no_part_of_the_work(item):
                    continue
                is_secret = excluded_files.is_secret_name(item.name) and path not in found.samples
                ignored = None if is_built else found.ignore.ignored_part(path, is_dir)
                if (
                    self.is_full
                    or is_secret
                    or self._excluded(_slashed(path, is_dir))
                    or ((is_dir or item.is_symlink()) and _is_build_folder(item.path))
                ):
                    found.withheld.append(path)
                elif is_dir and item.name == excluded_files.NODE_MODULES:
                    found.node_modules.append(Path(item.path))
                elif ignored and not self._is_wanted(item, is_outermost=ignored == path):
                    found.withheld.append(path)
                    if is_dir and ignored == path:  # Left empty, for tests that write logs there.
                        yield FileEntry(path, status.st_mode, 0, 0)
                elif is_dir:
                    folders.append((item.path, is_built or item.path in self._whole))
                    yield FileEntry(path, status.st_mode, 0, 0)
                elif stat.S_ISLNK(status.st_mode):
                    yield FileEntry(path, status.st_mode, 0, 0, _link_target(item.path, found.root))
                elif stat.S_ISREG(status.st_mode):
                    yield FileEntry(path, status.st_mode, status.st_size, status.st_mtime_ns)

    def _is_wanted(self, item: os.DirEntry[str], is_outermost: bool) -> bool:
        if is_outermost and not item.is_dir(follow_symlinks=False):
            return is_built_file(item.path)
        if is_outermost:
            mounts = (path for path in self._mounted if path.startswith(item.path + os.sep))
            for path in (*mounts, *self._build_products_in(item.path)):
                while path.startswith(item.path) and path not in self._wanted:
                    self._wanted.add(path)
                    path = os.path.dirname(path)
        return item.path in self._wanted

    def _build_products_in(self, top: str) -> Iterator[str]:
        """The files in an ignored folder that go in, and the folders that go in whole."""
        folders, room = deque([(top, [os.path.basename(top)])]), MAX_SEARCHED_NAMES
        while folders and room:
            folder, names = folders.popleft()
            if _is_build_folder(folder):
                yield folder  # So that the walk gets there, and notes it.
                continue
            if is_package_metadata(folder) or (toolchain_of(folder) and self._is_loaded(folder)):
                self._whole.add(folder)
                yield folder
                continue
            with contextlib.suppress(OSError), os.scandir(folder) as listing:
                for item in itertools.islice(listing, room):
                    room -= 1
                    if item.name == excluded_files.NODE_MODULES or _is_no_part_of_the_work(item):
                        continue
                    if item.is_dir(follow_symlinks=False):
                        folders.append((item.path, [*names, item.name]))
                    elif is_built_file(item.path) or (
                        is_bundled_file(item.name, names) and self._is_loaded(item.path)
                    ):
                        yield item.path

    def _is_loaded(self, full_path: str) -> bool:
        path = Path(os.path.relpath(full_path, self._found.project)).as_posix()
        self._found.on_demand.append(path)
        return path in self._loaded


def _is_build_folder(path: str) -> bool:
    return is_cargo_target(path) or is_maven_target(path)


def _is_no_part_of_the_work(item: os.DirEntry[str]) -> bool:
    if item.name.lower() in excluded_files.VERSION_CONTROL or excluded_files.is_cache(item.name):
        return True
    return item.is_dir(follow_symlinks=False) and excluded_files.is_python_environment(item.path)


def _link_target(link: str, root: Path) -> str:
    """An absolute link into the project must lead into the copy, wherever that is."""
    target = os.readlink(link)
    if os.path.isabs(target) and Path(target).is_relative_to(root):
        return os.path.relpath(target, os.path.dirname(link))
    return target


def _leave_out_bulky_ignored_files(found: Scan, warn: Callable[[str], None]) -> None:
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
            f"Build products are over {MAX_IGNORED_BYTES // MB} MB, so these stay out of the"
            f" sandbox: {some_of(left_out)}. Pass --mount PATH if the tests need one."
        )


def _check_sizes(found: Scan) -> None:
    for entry in found.entries:
        if entry.size > MAX_FILE_BYTES:
            raise UsageError(f"{entry.path} is over {MAX_FILE_BYTES // MB} MB; {ADVICE}")
    if sum(entry.size for entry in found.entries) > MAX_BYTES:
        raise UsageError(f"{found.project} holds over {MAX_BYTES // MB} MB; {ADVICE}")


def _add_neighbours(found: Scan, walk: _Walk, warn: Callable[[str], None]) -> None:
    """Add the rest of the repository, as far as the limits allow."""
    size, too_large = 0, []
    for count, entry in enumerate(walk.entries_under(found.root)):
        if entry.size > MAX_NEIGHBOUR_FILE_BYTES:
            found.withheld.append(entry.path)
            too_large.append(entry.path)
            continue
        size += entry.size
        if count >= MAX_NEIGHBOUR_FILES or size > MAX_NEIGHBOUR_BYTES:
            warn(
                f"The rest of {found.root} is too large to show the sandbox whole."
                " Pass --mount PATH for the folders that the tests need."
            )
            walk.is_full = True
            if not stat.S_ISDIR(entry.mode):  # The walk notes the folders that it leaves.
                found.withheld.append(entry.path)
        else:
            found.entries.append(entry)
    if too_large:
        warn(
            f"Files outside the project that are over {MAX_NEIGHBOUR_FILE_BYTES // MB} MB stay out"
            f" of the sandbox: {some_of(too_large)}. Pass --mount PATH if the tests need one."
        )
