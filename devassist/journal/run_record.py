"""The folder of each run."""

import contextlib
import json
import os
import re
import secrets
import time
from collections.abc import Iterator
from pathlib import Path

from ..events.bus import Event
from ..project.patch import Patch, packed, unpacked
from ..util.errors import EnvironmentProblem, UsageError
from ..util.stand_ins import StandIns, in_changes
from ..util.storage import home, locked
from ..util.text import some_of

JOURNAL_VERSION = 1
PATCH_VERSION = 1


class StillGoing(UsageError):
    pass


class RunRecord:
    """Its files are private to the user, since they quote the project's code."""

    def __init__(self, run_id: str) -> None:
        self.id = run_id
        self.folder = home() / "runs" / run_id
        self.stand_ins = StandIns()
        """For the keys that a saved patch must not hold."""

    @classmethod
    def create(cls, run_id: str | None = None) -> "RunRecord":
        record = cls(run_id or new_run_id())
        try:
            record.folder.mkdir(mode=0o700, parents=True)
        except OSError as error:
            raise record._cannot_write(error) from None
        return record

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """By one process at a time."""
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(locked(self.folder / "lock"))
            except BlockingIOError:
                raise StillGoing(f"run {self.id} is still going") from None
            except OSError as error:
                raise self._cannot_write(error) from None
            yield

    def is_going(self) -> bool:
        try:
            with self.held():
                return False
        except (StillGoing, EnvironmentProblem) as error:
            return isinstance(error, StillGoing)

    def note(self, event_type: str, **fields: object) -> None:
        """For what befalls a run once it has ended."""
        self.end_torn_line()
        self.append({"type": event_type, "time": round(time.time(), 3), **fields})

    def end_torn_line(self) -> None:
        """Or the next event would be lost with it."""
        with open(self.folder / "journal.jsonl", "rb") as journal:
            journal.seek(-1, os.SEEK_END)
            if journal.read() != b"\n":
                self._write("journal.jsonl", "\n", os.O_APPEND)

    def append(self, event: Event) -> None:
        self._write("journal.jsonl", json.dumps(event) + "\n", os.O_APPEND)

    def events(self) -> Iterator[Event]:
        """A line torn by a kill, or damaged since, is passed over."""
        with open(self.folder / "journal.jsonl", encoding="utf-8", errors="replace") as journal:
            for line in journal:
                try:
                    event = json.loads(line)
                except (ValueError, RecursionError):
                    continue
                if isinstance(event, dict) and "type" in event:
                    yield event

    def start_event(self) -> Event:
        try:
            return next(self.events(), {})
        except OSError:
            return {}

    def save_patch(self, project: Path, patch: Patch) -> None:
        """A model's key is saved as its stand-in, and `load_patch` puts it back."""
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
        self._write("patch.partial", json.dumps(record), os.O_TRUNC)
        (self.folder / "patch.partial").replace(self.folder / "patch.json")

    def drop_patch(self) -> None:
        (self.folder / "patch.json").unlink(missing_ok=True)

    @property
    def has_patch(self) -> bool:
        return (self.folder / "patch.json").exists()

    def load_patch(self) -> tuple[Path, Patch]:
        if not self.has_patch:
            raise UsageError(f"run {self.id} made no patch")
        try:
            record = json.loads((self.folder / "patch.json").read_bytes())
            if record["version"] > PATCH_VERSION:
                raise UsageError(f"run {self.id} was made by a newer DevAssist; upgrade")
            project, changes = Path(record["project"]), record["changes"]
            for stand_in in record.get("stand_ins", ()):
                self._find_key(stand_in, project, unpacked(changes))
            return project, unpacked(in_changes(self.stand_ins.reveal_bytes, changes))
        except (OSError, ValueError, KeyError, TypeError):
            raise UsageError(f"{self.folder / 'patch.json'} is damaged") from None

    def _find_key(self, stand_in: str, project: Path, patch: Patch) -> None:
        """Raises `UsageError` if the key is gone and its stand-in could be written to a file."""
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

    def _write(self, name: str, text: str, flag: int) -> None:
        try:
            handle = os.open(self.folder / name, os.O_WRONLY | os.O_CREAT | flag, 0o600)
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
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(random_bytes)}"


def find_run(run_id: str) -> RunRecord:
    record = RunRecord(run_id.strip().lower())
    if not re.fullmatch(r"[\w-]+", record.id) or not record.start_event():
        raise UsageError(f"there is no run {run_id!r} in {home()}")
    return record


def all_runs() -> list[tuple[Event, RunRecord]]:
    """With the event that began each, latest first."""
    records = (RunRecord(path.name) for path in home().glob("runs/*/"))
    started = [(record.start_event(), record) for record in records]
    return sorted(started, key=lambda pair: str(pair[0].get("time", "")), reverse=True)


def runs_of(folder: Path) -> Iterator[RunRecord]:
    """Those made in this folder or on it, latest first."""
    for event, record in all_runs():
        if str(folder) in (event.get("project"), event.get("cwd")):
            yield record
