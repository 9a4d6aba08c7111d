"""A run's folder: its journal, its patch and its lock."""

import contextlib
import dataclasses
import json
import os
import secrets
import time
from collections.abc import Iterator
from pathlib import Path

from ..events.types import Event
from ..project.patch import Patch, packed, unpacked
from ..util.errors import EnvironmentProblem, UsageError
from ..util.key_stand_ins import StandIns, in_changes
from ..util.storage import home, locked
from ..util.text import some_of

PATCH_VERSION = 1
PATCH = "patch.json"
EARLIER_PATCH = "earlier_patch.json"
"""What the project held of the run when a follow-up began, until the new patch replaces it."""


class StillGoing(UsageError):
    """Another process holds the run's lock."""


class RunRecord:
    """The stored files of one run. They are private to the user, since they quote the project."""

    def __init__(self, run_id: str) -> None:
        self.id = run_id
        self.folder = home() / "runs" / run_id
        self.journal_path = self.folder / "journal.jsonl"
        self.stand_ins = StandIns()
        """For the keys that a saved patch must not hold."""

    @classmethod
    def create(cls, run_id: str | None = None) -> "RunRecord":
        """Make the folder of a new run. Raises `EnvironmentProblem` if it cannot be written."""
        record = cls(run_id or new_run_id())
        try:
            record.folder.mkdir(mode=0o700, parents=True)
        except OSError as error:
            raise record._cannot_write(error) from None
        return record

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Hold the run's lock. Raises `StillGoing` if another process does."""
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(locked(self.folder / "lock"))
            except BlockingIOError:
                raise StillGoing(f"run {self.id} is still going") from None
            except OSError as error:
                raise self._cannot_write(error) from None
            yield

    def is_going(self) -> bool:
        """Whether a process holds the run's lock."""
        try:
            with self.held():
                return False
        except (StillGoing, EnvironmentProblem) as error:
            return isinstance(error, StillGoing)

    def append(self, event: Event) -> None:
        """Add an event to the journal."""
        self._append_text(json.dumps(event.to_dict()) + "\n")

    def note(self, event: Event) -> None:
        """Add an event to the journal of a run that has ended, with the present time."""
        self.end_torn_line()
        self.append(dataclasses.replace(event, time=round(time.time(), 3)))

    def end_torn_line(self) -> None:
        """End a partly written last line, so that the next event is not lost with it."""
        with open(self.journal_path, "rb") as journal:
            journal.seek(-1, os.SEEK_END)
            if journal.read() != b"\n":
                self._append_text("\n")

    def write_durably(self, name: str, content: bytes) -> None:
        """Write a file of the folder whole or not at all, and wait for the disk."""
        partial = self.folder / f"{name}.partial"
        try:
            with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.folder / name)
        except OSError as error:
            raise self._cannot_write(error) from None

    def save_patch(self, project: Path, patch: Patch, name: str = PATCH) -> None:
        """Keep the patch. A model's key is saved as its stand-in, and `load_patch` puts it back."""
        changes = in_changes(self.stand_ins.hide_bytes, packed(patch))
        record: dict[str, object] = {
            "version": PATCH_VERSION,
            "project": str(project),
            "changes": changes,
        }
        contents = [side.content for _, before, after in patch for side in (before, after) if side]
        known = self.stand_ins.by_key.items()
        if used := [mark for key, mark in known if any(key.encode() in c for c in contents)]:
            record["stand_ins"] = used
        self.write_durably(name, json.dumps(record).encode())

    def drop_patch(self, name: str = PATCH) -> None:
        (self.folder / name).unlink(missing_ok=True)

    @property
    def has_patch(self) -> bool:
        return (self.folder / PATCH).exists()

    @property
    def has_earlier_patch(self) -> bool:
        return (self.folder / EARLIER_PATCH).exists()

    def load_patch(self, name: str = PATCH) -> tuple[Path, Patch]:
        """The project, and the kept patch. Raises `UsageError` if there is none."""
        if not self.has_patch:
            raise UsageError(f"run {self.id} made no patch")
        try:
            record = json.loads((self.folder / name).read_bytes())
            if record["version"] > PATCH_VERSION:
                raise UsageError(f"run {self.id} was made by a newer DevAssist; upgrade")
            project, changes = Path(record["project"]), record["changes"]
            for stand_in in record.get("stand_ins", ()):
                self._find_key(stand_in, project, unpacked(changes))
            return project, unpacked(in_changes(self.stand_ins.reveal_bytes, changes))
        except (OSError, ValueError, KeyError, TypeError):
            raise UsageError(f"{self.folder / name} is damaged") from None

    def _find_key(self, stand_in: str, project: Path, patch: Patch) -> None:
        """Recover the key behind a stand-in.

        Raises `UsageError` if the key is gone and its stand-in could be written to a file.
        """
        if self.stand_ins.recover(stand_in, (project / change.path for change in patch)):
            return
        holders = {
            path: [bool(side and stand_in.encode() in side.content) for side in (before, after)]
            for path, before, after in patch
        }
        # A file that has it before and after matches neither way, which stops any write.
        if not any(map(all, holders.values())):
            paths = some_of([path for path, sides in holders.items() if any(sides)])
            raise UsageError(
                f"the patch of run {self.id} adds or removes a model's key in {paths}, and keys"
                " are not stored; export that key again"
            )

    def _append_text(self, text: str) -> None:
        try:
            handle = os.open(self.journal_path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            with open(handle, "w", encoding="utf-8", newline="") as file:
                file.write(text)
        except OSError as error:
            raise self._cannot_write(error) from None

    def _cannot_write(self, error: OSError) -> EnvironmentProblem:
        return EnvironmentProblem(
            f"Cannot record the run in {home()}: {error.strerror}. Set DEVASSIST_HOME.",
            "cannot_record",
        )


def new_run_id(random_bytes: int = 3) -> str:
    """A run's id: the time in UTC, and a random ending."""
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(random_bytes)}"
