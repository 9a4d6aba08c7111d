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
LEFTOVER = re.compile(
    r".*\.(log(\.\d+)?|out|prof|pid|sock|db|sqlite3?|o|gc(da|no))|(.*/)?\.coverage.*"
)
PROGRAM_START = b"\x7fELF"


class Edits:
    """The state of each file that tools and commands have changed, apart from what tests leave."""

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
        """A file as it is now, or None if there is none."""
        return self._states[path] if path in self._states else self._snapshot.file(path)

    def paths(self) -> set[str]:
        """The files that the project has now."""
        original = {e.path for e in self._snapshot.entries if stat.S_ISREG(e.mode)}
        return {path for path in original | self._states.keys() if self._states.get(path, True)}

    def patch(self) -> Patch:
        """The changes so far, without what tests left behind."""
        changes = (
            Change(path, self._snapshot.file(path), state)
            for path, state in sorted(self._states.items())
            if not self._is_litter(path)
        )
        return tuple(change for change in changes if change.before != change.after)

    def uncarried(self) -> list[str]:
        """The changes that a patch leaves behind: binary files, links and moves to where git ignores."""
        return sorted(
            path
            for path, looks_moved in self._uncarried.items()
            if (looks_moved or not self.is_ignored(path)) and not self._is_litter(path)
        )

    def why_unwritable(self, path: str) -> str | None:
        """Why a file may not be written, as the end of a sentence. None if it may."""
        if not self._may_change:
            return "is read-only in this run"
        if self._snapshot.is_withheld(path):
            return "is kept out of the sandbox (git-ignored, secret or excluded)"
        if self._is_in_a_target(path):
            return "is in a build folder"
        return excluded_files.why_unwritable(self._snapshot.project, path)

    def is_ignored(self, path: str) -> bool:
        return self._snapshot.ignore.ignored_part(path) is not None

    def note_write(self, path: str, state: FileState | None) -> None:
        """Record a tool's write, which joins the patch even where git ignores the file."""
        self._written.add(path)
        self._record(path, state)

    def note_tests(self, changed: Iterable[str]) -> list[str]:
        """Record what tests changed, and return the project's text files among it, to be put back."""
        self._left_by_tests.update(changed)
        return [path for path in changed if self._is_carried(path, self.state_of(path))]

    def note_command(
        self, changed: Mapping[str, int], read: Callable[[str], bytes | None], ran_tests: bool
    ) -> list[str]:
        """Record what a command changed, and return what its tests changed, to be put back."""
        litter = [
            path
            for path in changed
            if ran_tests
            and (
                path in self._left_by_tests or (REPORT.fullmatch(path) and not self.state_of(path))
            )
        ]
        gone = self._contents_gone(changed, read)
        for path in changed.keys() - litter:
            self._note_change(path, changed[path], read, gone)
        return self.note_tests(litter)

    def take_up(self, revision: int, uncarried: Iterable[str]) -> None:
        """Carry on from a checkpoint, once its patch has been laid over."""
        self.revision = revision
        self._uncarried |= dict.fromkeys(uncarried, True)

    def forget(self) -> None:
        """Drop the record, once the files are as they were."""
        self._states.clear()
        self._uncarried.clear()
        self.revision += 1

    def _contents_gone(
        self, changed: Mapping[str, int], read: Callable[[str], bytes | None]
    ) -> set[bytes]:
        """What the files held that a command deleted, unless it moved that within the patch."""
        deleted = (
            self.state_of(p) for p, mode in changed.items() if not mode and p in self._snapshot
        )
        gone = {state.content for state in deleted if state}
        for path, mode in changed.items():
            if gone and stat.S_ISREG(mode) and not self.is_ignored(path):
                gone -= {read(path)}
        return gone

    def _note_change(
        self, path: str, mode: int, read: Callable[[str], bytes | None], gone: set[bytes]
    ) -> None:
        if (
            stat.S_ISDIR(mode)
            or not self._may_change
            or any(map(excluded_files.is_cache, path.split("/")))
            or self._is_left_by_a_build(path)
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
            has_a_deleted_name = posixpath.basename(path) in names
            is_program = state is not None and state.content.startswith(PROGRAM_START)
            is_leftover = not known and (is_program or LEFTOVER.fullmatch(path))
            if is_leftover and not has_a_deleted_name and not (gone and read(path) in gone):
                return
            self._uncarried[path] = bool(mode) and (bool(gone) or has_a_deleted_name)

    def _is_left_by_a_build(self, path: str) -> bool:
        """Whether a package manager or a build made the path, even if git does not ignore it."""
        if path in self._snapshot or path in self._written:
            return False
        folder, name = posixpath.split(path)
        if name == "Cargo.lock" and self.state_of(posixpath.join(folder, "Cargo.toml")):
            return True
        return excluded_files.NODE_MODULES in path.split("/") or self._is_in_a_target(path)

    def _is_in_a_target(self, path: str) -> bool:
        parts = path.split("/")
        return path not in self._snapshot and any(
            self.state_of("/".join([*parts[:depth], manifest]))
            for depth, name in enumerate(parts)
            if name == "target"
            for manifest in ("Cargo.toml", "pom.xml")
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
    """A file's new mode. Like git, it notices only whether the file may be run."""
    before = known.mode if known else 0o644
    if bool(before & 0o100) == bool(mode & 0o100):
        return before
    return before | (before & 0o444) >> 2 if mode & 0o100 else before & ~0o111
