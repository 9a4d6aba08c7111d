"""The folder of each run."""

import contextlib
import json
import os
import re
import secrets
import time
from collections.abc import Iterator
from pathlib import Path

from ..errors import EnvironmentProblem, UsageError
from ..events import Event
from ..project.patch import Patch, packed, unpacked
from ..storage import home, locked

JOURNAL_VERSION = 1
PATCH_VERSION = 1


class StillGoing(UsageError):
    pass


class RunRecord:
    """Its files are private to the user, since they quote the project's code."""

    def __init__(self, run_id: str) -> None:
        self.id = run_id
        self.folder = home() / "runs" / run_id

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
        record = {"version": PATCH_VERSION, "project": str(project), "changes": packed(patch)}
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
            return Path(record["project"]), unpacked(record["changes"])
        except (OSError, ValueError, KeyError, TypeError):
            raise UsageError(f"{self.folder / 'patch.json'} is damaged") from None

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
