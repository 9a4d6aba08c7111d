"""The paths inside mounted folders that `--exclude` matches, which a sandbox must cover."""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from ..project.build_products import is_cargo_target
from ..project.excluded_files import NODE_MODULES, is_python_environment
from ..project.ignore import globs
from ..util.errors import UsageError

MOST_MASKS = 1000  # Each is a mount of its own.


def masked_paths(
    mounts: Collection[Path], exclude: tuple[str, ...], project: Path, root: Path
) -> tuple[Path, ...]:
    """The outermost excluded paths inside the mounts. Raises `UsageError` if they are too many."""
    masked: list[Path] = []
    for mount in mounts:
        if patterns := _patterns_for(mount, exclude, project, root):
            masked += _matches_in(mount, globs(patterns).match_file, project, root)
        if len(masked) > MOST_MASKS:
            raise UsageError(
                f"--exclude matches over {MOST_MASKS:,} paths inside {mount}; exclude their folder"
            )
    return tuple(dict.fromkeys(masked))


def name_for_patterns(path: Path, project: Path, root: Path) -> str:
    """A path as patterns see it: from the project, or absolute if it is outside the repository."""
    if path.is_relative_to(root):
        return Path(os.path.relpath(path, project)).as_posix()
    return path.as_posix().lstrip("/")


def _patterns_for(mount: Path, exclude: tuple[str, ...], project: Path, root: Path) -> list[str]:
    """The patterns that reach into a mount. One for the mount itself does not undo the mount.

    In installed or built software a pattern must also name the mount, since `build/` or `*.json`
    is meant for the project's files and would break the packages.
    """
    name = name_for_patterns(mount, project, root)
    is_software = (
        mount.name == NODE_MODULES
        or is_python_environment(mount)
        or is_cargo_target(str(mount))
        or not mount.is_relative_to(root)
    )
    patterns = []
    for pattern in exclude:
        matches = globs([pattern]).match_file
        if is_software:
            reaches_in = mount.name in pattern.split("/") and not matches(f"{name}/any name")
        else:
            reaches_in = pattern.endswith("*") or not matches(f"{name}/")
        if reaches_in or pattern.startswith("!"):
            patterns.append(pattern)
    return patterns if any(not pattern.startswith("!") for pattern in patterns) else []


def _matches_in(
    mount: Path, is_excluded: Callable[[str], bool], project: Path, root: Path
) -> Iterator[Path]:
    for folder, inner_folders, files in os.walk(mount):
        prefix = name_for_patterns(Path(folder), project, root)
        hidden = [name for name in inner_folders if is_excluded(f"{prefix}/{name}/")]
        inner_folders[:] = [name for name in inner_folders if name not in hidden]
        hidden += [name for name in files if is_excluded(f"{prefix}/{name}")]
        for name in hidden:
            path = Path(folder, name)
            if not path.is_symlink():  # A mount would land on its target, which has its own name.
                yield path
