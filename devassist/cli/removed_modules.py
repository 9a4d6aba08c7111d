"""Telling a module that the commit deletes or renames from a package that is not installed."""

import os
import re
import subprocess

from ..events import Event


class RemovedModules:
    """Listens to a run, which sees no history and takes both for a missing dependency."""

    def __init__(self) -> None:
        self._missing: set[str] = set()

    def __call__(self, event: Event) -> None:
        if event["type"] == "baseline":
            needs = "\n".join(event["blocked"].values())
            self._missing = set(re.findall(r"(?m)^the module (\w+)", needs))

    def still_imported(self) -> list[str]:
        if not self._missing:
            return []
        gone = (path for path in _committed_sources() if not os.path.lexists(path))
        names = (name for path in gone for name in path.removesuffix(".py").split("/"))
        return sorted(self._missing.intersection(names))


def _committed_sources() -> list[str]:
    # ls-tree reads no index or working file, so it starts no filter or monitor.
    command = ["git", "ls-tree", "-r", "-z", "--name-only", "HEAD"]
    try:
        listing = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout
    except OSError:
        return []
    return [path for path in os.fsdecode(listing).split("\0") if path.endswith(".py")]
