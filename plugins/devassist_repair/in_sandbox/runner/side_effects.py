"""Undoing what a fork does to the project's files, so that the next one starts clean."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import sys
import tempfile
from typing import Any

from .probe import PROJECT

WRITING = os.O_WRONLY | os.O_RDWR
# Audit events that change a path, and which of their arguments are such paths.
CHANGES = {
    **dict.fromkeys(("open", "os.mkdir", "os.remove", "os.rmdir", "os.truncate"), slice(0, 1)),
    **dict.fromkeys(("os.chmod", "shutil.rmtree", "sqlite3.connect"), slice(0, 1)),
    **dict.fromkeys(("os.link", "os.symlink"), slice(1, 2)),
    "os.rename": slice(0, 2),
    "socket.bind": slice(0, 0),
}


class SideEffects:
    """Records a fork's changes to the project's files, and takes them back.

    Make it before forking. The fork calls `record`, and its parent `undo` when it has ended.
    """

    def __init__(self) -> None:
        self._folder = tempfile.mkdtemp(prefix="offline-")
        self._journal = f"{self._folder}/journal"
        self._temporary = f"{self._folder}/tmp"
        self._saved: set[str] = set()
        self._is_saving = False
        self.touched_shared = False
        """Whether this fork used a file or a port that another one might want too."""
        os.mkdir(self._temporary)

    def record(self) -> None:
        """From now on, save each project file before this process changes it."""
        tempfile.tempdir = os.environ["TMPDIR"] = self._temporary
        sys.addaudithook(self._on_event)

    def undo(self) -> None:
        """Restore the project's files, and empty the fork's temporary folder."""
        self.restore_the_project()
        with contextlib.suppress(OSError):
            for name in os.listdir(self._temporary):
                _remove(f"{self._temporary}/{name}")

    def restore_the_project(self) -> None:
        """Put the saved files back. The fork itself may call this, between two edits."""
        self._is_saving = True
        if os.path.exists(self._journal):
            with open(self._journal) as journal:
                entries = [json.loads(line) for line in journal if line.endswith("\n")]
            os.unlink(self._journal)
            for path, copy in reversed(entries):
                with contextlib.suppress(OSError):
                    _remove(path)
                    if copy:
                        os.makedirs(os.path.dirname(path), exist_ok=True)
                        shutil.move(copy, path)
        self._saved.clear()
        self._is_saving = False

    def close(self) -> None:
        _remove(self._folder)

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in CHANGES or self._is_saving:
            return
        if event == "open" and not arguments[2] & WRITING:
            return
        self._is_saving = True
        try:
            with contextlib.suppress(Exception):  # It would surface in the project's own call.
                self._save_targets(event, arguments)
        finally:
            self._is_saving = False

    def _save_targets(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.bind" and arguments[1][1]:
            self.touched_shared = True
        if event in ("os.remove", "os.rmdir") and arguments[1] not in (-1, None):
            return  # The path is relative to a folder's descriptor.
        for target in arguments[CHANGES[event]]:
            if isinstance(target, int) or target == ":memory:":
                continue
            path = os.path.abspath(os.fsdecode(target))
            if path.startswith((self._folder, "/dev/")) or path in self._saved:
                continue
            if event == "os.mkdir" and os.path.isdir(path):
                continue
            self.touched_shared = True
            if path.startswith(PROJECT + "/"):
                self._save(path)

    def _save(self, path: str) -> None:
        self._saved.add(path)
        copy = f"{self._folder}/{os.getpid()}-{len(self._saved)}" if os.path.lexists(path) else ""
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.copytree(path, copy, symlinks=True)
        elif copy:
            shutil.copy2(path, copy, follow_symlinks=False)
        with open(self._journal, "a") as journal:
            journal.write(json.dumps([path, copy]) + "\n")


def _remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path, ignore_errors=True)
    elif os.path.lexists(path):
        os.unlink(path)
