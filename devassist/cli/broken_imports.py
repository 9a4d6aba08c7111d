"""Telling an import that the commit breaks from a package that was never installed."""

import os
import subprocess
import sys

from ..events.types import BaselineTaken, Event, SandboxStarted


class BrokenImports:
    """Listens to a run, which sees no history and takes both for a missing dependency."""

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
        if not self._missing:
            return []
        listing = os.fsdecode(_git("ls-tree", "-r", "-z", "--name-only", "HEAD").stdout)
        gone = (p for p in listing.split("\0") if p.endswith(".py") and not os.path.lexists(p))
        removed = {name for path in gone for name in path.removesuffix(".py").split("/")}
        return sorted(
            name
            for name in self._missing
            if name in removed or f"-m {name}" in self._command or self._is_new(name)
        )

    def _is_new(self, name: str) -> bool:
        search = ("grep", "--quiet", "--word-regexp", "-e", name, "HEAD", "--", "*.py")
        return self._has_users_packages and _git(*search).returncode == 1


def _git(*arguments: str) -> subprocess.CompletedProcess[bytes]:
    # These read only committed objects, so with no monitor they start nothing of the project's.
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:
        return subprocess.CompletedProcess(command, 127, b"")
