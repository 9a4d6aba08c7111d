"""A sandbox that holds the project, and the host's record of what was changed in it."""

import contextlib
import posixpath
import stat
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from devassist_sandbox import CommandResult, DirEntry, FileError, Sandbox

from ..errors import ToolError
from . import kinds, textfile
from .patch import Change, FileState, Patch
from .snapshot import Snapshot

MAX_EDIT_BYTES = 16 * 1024**2


class Workspace:
    def __init__(
        self,
        sandbox: Sandbox,
        snapshot: Snapshot,
        timeout: float,
        seconds_left: Callable[[], float],
        may_change: bool,
    ) -> None:
        """`seconds_left` is the run's, and raises when there are none."""
        self._seconds_left, self._may_change = seconds_left, may_change
        self.sandbox = sandbox
        self.timeout = timeout
        self.revision = 0
        """Goes up with every change to the patch."""
        self._snapshot = snapshot
        self._edits: dict[str, FileState | None] = {}
        self._written: set[str] = set()
        self._left_by_tests: set[str] = set()

    def read_text(self, path: str) -> str:
        if self._snapshot.is_withheld(posixpath.normpath(path)):
            raise ToolError(f"{path} is kept out of the sandbox (a secret, or excluded)")
        return textfile.decode(path, self.sandbox.read_bytes(path))

    def write_text(self, path: str, text: str) -> None:
        target = self.sandbox.resolve(path)
        if problem := self._why_unwritable(target):
            raise ToolError(f"{path} {problem}, so it cannot be written")
        known = self._edits.get(target, self._snapshot.file(target))
        try:
            original = self.sandbox.read_bytes(target)
            textfile.decode(path, original)
        except FileError:
            original = None
        state = FileState(textfile.encode(target, text, original), known.mode if known else 0o644)
        if len(state.content) > MAX_EDIT_BYTES:
            raise ToolError(f"{path} is over the limit of {MAX_EDIT_BYTES >> 20} MB for an edit")
        self.sandbox.write_bytes(target, state.content, state.mode & 0o777)
        self._written.add(target)
        self._record(target, state)

    def syntax_error(self, path: str) -> str:
        return self.sandbox.syntax_error(path)

    def list_dir(self, path: str = ".") -> list[DirEntry]:
        return self.sandbox.list_dir(path)

    def list_files(self, path: str = ".") -> list[str]:
        top = self.sandbox.resolve(path)
        paths = [e.path for e in self._snapshot.entries if stat.S_ISREG(e.mode)]
        return sorted(
            file
            for file in {*paths, *self._edits}
            if (not file.startswith("../") if top == "." else f"{file}/".startswith(f"{top}/"))
            and self._edits.get(file, True)
            and (file == top or file.startswith("../") or not self._is_ignored(file))
        )

    def run(
        self, command: str | Sequence[str], *, timeout: float | None = None, stdin: str = ""
    ) -> CommandResult:
        """Text files that the command changes join the patch, unless git ignores them."""
        timeout = min(timeout or self.timeout, self.timeout)
        input_bytes = stdin.encode("utf-8", "surrogateescape")
        result = self._run(command, timeout, stdin=input_bytes)
        for path, mode in self.sandbox.changes().items():
            self._note_change(path, mode)
        return result

    def run_aside(
        self,
        command: str,
        *,
        timeout: float,
        env: Mapping[str, str] | None = None,
        keep_running: bool = False,
    ) -> tuple[CommandResult, list[str]]:
        """For tests and set-up. Returns what the command left, none of which joins the patch."""
        result = self._run(command, timeout, env=env, keep_running=keep_running)
        changed = self.sandbox.changes()
        self._left_by_tests.update(changed)
        return result, [path for path, mode in changed.items() if stat.S_ISREG(mode)]

    def _run(self, command: str | Sequence[str], timeout: float, **how: Any) -> CommandResult:
        result = self.sandbox.run(command, timeout=min(timeout, self._seconds_left()), **how)
        if result.timed_out:
            self._seconds_left()  # If it was the run's time that ran out, that is the news.
        return result

    def revert(self) -> None:
        self.lay_over(tuple(Change(path, after, before) for path, before, after in self.patch()))
        self._edits.clear()
        self.revision += 1

    def lay_over(self, patch: Patch) -> None:
        for change in sorted(patch, key=lambda change: change.after is not None):
            if change.after:
                self.sandbox.write_bytes(change.path, change.after.content, change.after.mode)
            else:
                self.sandbox.remove(change.path)

    def patch(self) -> Patch:
        changes = (
            Change(path, self._snapshot.file(path), state)
            for path, state in sorted(self._edits.items())
            if path in self._written or not self._was_left_by_tests(path)
        )
        return tuple(change for change in changes if change.before != change.after)

    def _note_change(self, path: str, mode: int) -> None:
        if self._why_unwritable(path) or (path not in self._written and self._is_ignored(path)):
            return
        known = self._edits.get(path, self._snapshot.file(path))
        if known and textfile.is_binary(known.content):
            return
        if stat.S_ISREG(mode):
            with contextlib.suppress(FileError):
                content = self.sandbox.read_bytes(path)
                if not textfile.is_binary(content) and len(content) <= MAX_EDIT_BYTES:
                    self._record(path, FileState(content, _mode_after(known, mode)))
        elif known and not mode:
            self._record(path, None)

    def _record(self, path: str, state: FileState | None) -> None:
        if self._edits.get(path, self._snapshot.file(path)) != state:
            self._edits[path] = state
            self.revision += 1

    def _why_unwritable(self, path: str) -> str | None:
        if not self._may_change:
            return "is read-only in this run"
        if self._snapshot.is_withheld(path):
            return "is kept out of the sandbox (a secret, or excluded)"
        return kinds.why_unwritable(self._snapshot.project, path)

    def _is_ignored(self, path: str) -> bool:
        return self._snapshot.ignore.ignored_part(path) is not None

    def _was_left_by_tests(self, path: str) -> bool:
        while path and path not in self._left_by_tests:
            path = posixpath.dirname(path)
        return bool(path)


def _mode_after(known: FileState | None, mode: int) -> int:
    """Like git, it notices only whether a file may be run."""
    before = known.mode if known else 0o644
    if bool(before & 0o100) == bool(mode & 0o100):
        return before
    return before | (before & 0o444) >> 2 if mode & 0o100 else before & ~0o111
