"""Folders that a user names."""

import os
from pathlib import Path

from .errors import UsageError


def project_at(path: str | os.PathLike[str]) -> Path:
    """The project's folder, resolved. Raises `UsageError` if the path cannot be one."""
    given = os.path.expanduser(path)
    if not os.path.exists(given):
        raise UsageError(f"{given}: no such folder")
    if not os.path.isdir(given):
        raise UsageError(f"{given} is a file; give the project's folder")
    if not os.access(given, os.R_OK | os.X_OK):
        raise UsageError(f"{given}: this user may not read it")
    project = Path(given).resolve()
    if project == project.parent:
        raise UsageError(f"{given} is the whole file system; give the project's folder")
    return project


def folders_up_to_root(project: Path, root: Path) -> list[Path]:
    """The project, and each folder above it as far as the repository's root."""
    return [folder for folder in (project, *project.parents) if folder.is_relative_to(root)]
