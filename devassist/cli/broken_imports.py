"""Telling an import that the commit breaks from a package that was never installed."""

import os
import sys
from pathlib import Path

from ..events.types import BaselineTaken, Event, SandboxStarted
from ..project.scan import repository_root
from ..util.git import GitError, committed_paths, run_git

NO_MATCH = 1  # The exit code of `git grep`.
SEARCH_SECONDS = 60


class BrokenImports:
    """A listener that finds the imports which a commit breaks. A run sees no history to tell by."""

    def __init__(self) -> None:
        self._missing: set[str] = set()
        self._command = ""
        self._has_users_packages = False

    def __call__(self, event: Event) -> None:
        if isinstance(event, SandboxStarted):
            self._has_users_packages = event.python != sys.executable
        elif isinstance(event, BaselineTaken):
            self._missing, self._command = set(event.missing_modules), event.command

    def names(self) -> list[str]:
        """The missing modules that the commit in the current folder is to blame for."""
        if not self._missing:
            return []
        project = Path.cwd()
        committed = committed_paths(repository_root(project), project)
        gone = (p for p in committed if p.endswith(".py") and not os.path.lexists(p))
        removed = {name for path in gone for name in path.removesuffix(".py").split("/")}
        return sorted(
            name
            for name in self._missing
            if name in removed or f"-m {name}" in self._command or self._is_new(name, project)
        )

    def _is_new(self, name: str, project: Path) -> bool:
        """Whether no committed Python file mentions a module that the user's environment lacks."""
        if not self._has_users_packages:
            return False
        search = ("grep", "--quiet", "--word-regexp", "-e", name, "HEAD", "--", "*.py")
        try:
            run_git(repository_root(project), project, *search, seconds=SEARCH_SECONDS)
        except GitError as error:
            return error.exit_code == NO_MATCH
        return False
