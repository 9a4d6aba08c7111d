"""The folder of each run."""

import base64
import json
import os
import re
import secrets
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs

from ..errors import EnvironmentProblem, UsageError
from ..events import Event
from ..project.patch import Change, FileState, Patch

JOURNAL_VERSION = 1
PATCH_VERSION = 1


def home() -> Path:
    chosen = os.environ.get("DEVASSIST_HOME")
    return Path(chosen).absolute() if chosen else platformdirs.user_state_path("devassist")


class RunRecord:
    """Its files are private to the user, since they quote the project's code."""

    def __init__(self, run_id: str) -> None:
        self.id = run_id
        self.folder = home() / "runs" / run_id

    @classmethod
    def create(cls) -> "RunRecord":
        stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
        record = cls(f"{stamp}-{secrets.token_hex(3)}")
        try:
            record.folder.mkdir(mode=0o700, parents=True)
        except OSError as error:
            raise record._cannot_write(error) from None
        return record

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
        changes = [
            {"path": path, "before": _packed(before), "after": _packed(after)}
            for path, before, after in patch
        ]
        record = {"version": PATCH_VERSION, "project": str(project), "changes": changes}
        self._write("patch.partial", json.dumps(record), os.O_TRUNC)
        (self.folder / "patch.partial").replace(self.folder / "patch.json")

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
            return Path(record["project"]), tuple(
                Change(change["path"], _unpacked(change["before"]), _unpacked(change["after"]))
                for change in record["changes"]
            )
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


def find_run(run_id: str) -> RunRecord:
    record = RunRecord(run_id.strip().lower())
    if not re.fullmatch(r"[\w-]+", record.id) or not record.start_event():
        raise UsageError(f"there is no run {run_id!r} in {home()}")
    return record


def runs_of(folder: Path) -> Iterator[RunRecord]:
    """Those made in this folder or on it, latest first."""
    records = (RunRecord(path.name) for path in home().glob("runs/*"))
    started = [(record.start_event(), record) for record in records]
    for event, record in sorted(started, key=lambda pair: str(pair[0].get("time")), reverse=True):
        if str(folder) in (event.get("project"), event.get("cwd")):
            yield record


def _packed(state: FileState | None) -> dict[str, Any] | None:
    return state and {"content": base64.b64encode(state.content).decode(), "mode": state.mode}


def _unpacked(packed: dict[str, Any] | None) -> FileState | None:
    return FileState(base64.b64decode(packed["content"]), packed["mode"]) if packed else None
