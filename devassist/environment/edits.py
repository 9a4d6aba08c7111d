"""The host's record of what changed in a sandbox, and which of it belongs in the patch."""

import posixpath
import re
import stat
from collections.abc import Callable, Iterable, Mapping

from ..project import excluded_files, textfile
from ..project.patch import Change, FileState, Patch
from ..project.snapshot import Snapshot

MAX_EDIT_BYTES = 16 * 1024**2
REPORT = re.compile(r".*\.(log|out|xml|html|lcov|info|prof)|(.*/)?(htmlcov|coverage)[/.].*")


class Edits:
    def __init__(self, snapshot: Snapshot, may_change: bool) -> None:
        self.revision = 0
        """Goes up with every change to the patch."""
        self._snapshot, self._may_change = snapshot, may_change
        self._states: dict[str, FileState | None] = {}
        self._written: set[str] = set()
        self._left_by_tests: set[str] = set()
        self._uncarried: dict[str, bool] = {}
        """What commands did that a patch cannot, and whether it looks like half of a move."""

    def state_of(self, path: str) -> FileState | None:
        return self._states[path] if path in self._states else self._snapshot.file(path)

    def paths(self) -> set[str]:
        original = {e.path for e in self._snapshot.entries if stat.S_ISREG(e.mode)}
        return {path for path in original | self._states.keys() if self._states.get(path, True)}

    def patch(self) -> Patch:
        changes = (
            Change(path, self._snapshot.file(path), state)
            for path, state in sorted(self._states.items())
            if not self._is_litter(path)
        )
        return tuple(change for change in changes if change.before != change.after)

    def uncarried(self) -> list[str]:
        """Binary files, links and moves to where git ignores: a patch leaves them behind."""
        return sorted(
            path
            for path, looks_moved in self._uncarried.items()
            if (looks_moved or not self.is_ignored(path)) and not self._is_litter(path)
        )

    def why_unwritable(self, path: str) -> str | None:
        if not self._may_change:
            return "is read-only in this run"
        if self._snapshot.is_withheld(path):
            return "is kept out of the sandbox (git-ignored, secret or excluded)"
        return excluded_files.why_unwritable(self._snapshot.project, path)

    def is_ignored(self, path: str) -> bool:
        return self._snapshot.ignore.ignored_part(path) is not None

    def note_write(self, path: str, state: FileState | None) -> None:
        self._written.add(path)
        self._record(path, state)

    def note_tests(self, changed: Iterable[str]) -> list[str]:
        """Returns the project's own text files among them, which should be put back."""
        self._left_by_tests.update(changed)
        return [path for path in changed if self._is_carried(path, self.state_of(path))]

    def note_command(
        self, changed: Mapping[str, int], read: Callable[[str], bytes | None], ran_tests: bool
    ) -> list[str]:
        """Returns the files that the tests changed, if the command ran them, to be put back."""
        litter = [
            path
            for path in changed
            if ran_tests
            and (
                path in self._left_by_tests or (REPORT.fullmatch(path) and not self.state_of(path))
            )
        ]
        gone = [p for p, mode in changed.items() if not mode and p in self._snapshot]
        for path in changed.keys() - litter:
            self._note_change(path, changed[path], read, bool(gone))
        return self.note_tests(litter)

    def take_up(self, revision: int, uncarried: Iterable[str]) -> None:
        """From an earlier sitting, once its patch has been laid over."""
        self.revision = revision
        self._uncarried |= dict.fromkeys(uncarried, True)

    def forget(self) -> None:
        self._states.clear()
        self._uncarried.clear()
        self.revision += 1

    def _note_change(
        self, path: str, mode: int, read: Callable[[str], bytes | None], deletes_files: bool
    ) -> None:
        if (
            stat.S_ISDIR(mode)
            or not self._may_change
            or any(map(excluded_files.is_cache, path.split("/")))
        ):
            return
        known = self.state_of(path)
        self._uncarried.pop(path, None)
        if not (mode or known):
            return
        state = None
        if stat.S_ISREG(mode) and (path in self._written or not self.is_ignored(path)):
            content = read(path)
            state = None if content is None else FileState(content, _mode_after(known, mode))
        if (not mode or state) and all(self._is_carried(path, s) for s in (known, state) if s):
            self._record(path, state)
        elif state is None or state != known:
            names = (posixpath.basename(each) for each in self._states if not self._states[each])
            self._uncarried[path] = bool(mode) and (
                deletes_files or posixpath.basename(path) in names
            )

    def _is_carried(self, path: str, state: FileState | None) -> bool:
        return (
            state is not None
            and len(state.content) <= MAX_EDIT_BYTES
            and not textfile.is_binary(state.content)
            and (path in self._written or not self.is_ignored(path))
            and not self.why_unwritable(path)
        )

    def _record(self, path: str, state: FileState | None) -> None:
        if self.state_of(path) != state:
            self._states[path] = state
            self.revision += 1

    def _is_litter(self, path: str) -> bool:
        if path in self._written or (path in self._snapshot and path in self._states):
            return False
        while path and path not in self._left_by_tests:
            path = posixpath.dirname(path)
        return bool(path)


def _mode_after(known: FileState | None, mode: int) -> int:
    """Like git, it notices only whether a file may be run."""
    before = known.mode if known else 0o644
    if bool(before & 0o100) == bool(mode & 0o100):
        return before
    return before | (before & 0o444) >> 2 if mode & 0o100 else before & ~0o111
