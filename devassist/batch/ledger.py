"""The results file, which is also how a second run knows what finished."""

import contextlib
import json
import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from ..apart.order import Outcome
from ..errors import EnvironmentProblem, UsageError
from ..result import Status, exit_code_of
from ..storage import home, locked
from .jobs import FIELDS, BatchJob, digest

VERSION = 1
OPENING = b'{"status": '
Row = dict[str, Any]


class Entry(NamedTuple):
    """What is kept in memory of a row. Its patch stays on disk."""

    offset: int
    line: int
    status: Status
    exit_code: int
    is_finished: bool
    mode: str


def row_of(job: BatchJob, outcome: Outcome, mode: str, is_finished: bool) -> Row:
    asked = {field: getattr(job, field) for field in FIELDS}
    return outcome.result.to_dict() | {
        "line": job.line,
        "job": {"id": job.id, **asked, "commit": outcome.commit, "mode": mode},
        "finished": is_finished,
        "version": VERSION,
    }


def own_folder() -> Path:
    return home() / "batches"


class Ledger(contextlib.ExitStack):
    """Rows are appended as jobs end. A later row of a job replaces an earlier one."""

    def __init__(self, path: Path, mode: str) -> None:
        super().__init__()
        self.path, self._mode = Path(os.path.realpath(path)), mode
        self.entries: dict[str, Entry] = {}
        self.pending: dict[str, list[str]] = {}
        """By job: the runs that were started, and whose results never came."""
        self._pending_file = self.path.with_name(f"{self.path.name}.pending")

    def __enter__(self) -> Self:
        try:
            own_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            self.enter_context(locked(own_folder() / f"{digest(str(self.path))}.lock"))
            self._file = self.enter_context(self.path.open("a+b"))
            self.entries = dict(self._read_entries())
            self.pending = self._read_pending()
        except BlockingIOError:
            raise UsageError(f"another batch is writing {self.path}") from None
        except OSError as error:
            raise UsageError(
                f"cannot write {error.filename or self.path}: {error.strerror}"
            ) from None
        return self

    def note_start(self, job: BatchJob, run_id: str) -> None:
        self.pending.setdefault(job.id, []).append(run_id)
        self._note(job.id, run_id)

    def add(self, row: Row, *, is_settled: bool = True) -> None:
        """A job that is not settled may still end elsewhere, so its runs stay pending."""
        job_id = row["job"]["id"]
        with self._writing():
            self.entries[job_id] = _entry(row, self._file.seek(0, os.SEEK_END))
            self._file.write(_encoded(row))
            self._file.flush()
        if is_settled and job_id in self.pending:
            del self.pending[job_id]
            self._note(job_id, None)

    def rows(self, job_ids: Collection[str]) -> Iterator[Row]:
        for job_id in job_ids:
            self._file.seek(self.entries[job_id].offset)
            try:
                row = json.loads(self._file.readline())
                is_in_place = row["job"]["id"] == job_id
            except (ValueError, LookupError, TypeError):
                is_in_place = False
            if not is_in_place:
                cause = f"{self.path} was edited while the batch ran."
                raise EnvironmentProblem(cause, "cannot_record")
            yield row

    def tidy(self, lines: Mapping[str, int], *, keep_unfinished: bool) -> None:
        """Leaves one row a job, in the order of `lines`, after those of jobs no longer asked for."""
        kept = [job for job, entry in self.entries.items() if entry.is_finished or keep_unfinished]
        kept.sort(key=lambda job: lines.get(job, 0))
        partial, entries = self.path.with_name(f".{self.path.name}.partial"), {}
        with self._writing():
            file = self.enter_context(partial.open("w+b"))
            self.callback(partial.unlink, missing_ok=True)
            partial.chmod(os.fstat(self._file.fileno()).st_mode)
            for job_id, row in zip(kept, self.rows(kept), strict=True):
                row["line"] = lines.get(job_id, row["line"])
                entries[job_id] = _entry(row, file.tell())
                file.write(_encoded(row))
            file.flush()
            os.fsync(file.fileno())
            partial.replace(self.path)
            self._file, self.entries = file, entries
            if not self.pending:
                self._pending_file.unlink(missing_ok=True)

    def _read_entries(self) -> Iterator[tuple[str, Entry]]:
        offset = 0
        with self.path.open("rb") as file:
            for number, text in enumerate(file, 1):
                try:
                    row = json.loads(text)
                    if row["version"] > VERSION:
                        raise UsageError(f"{self.path} was made by a newer DevAssist; upgrade")
                    yield str(row["job"]["id"]), _entry(row, offset)
                except (ValueError, LookupError, TypeError, RecursionError):
                    if text.decode("utf-8-sig", "replace").strip() and not _is_torn(text):
                        raise UsageError(
                            f"line {number} of {self.path} is not a result of a batch, so the file"
                            " is left alone; give another --output"
                        ) from None
                offset += len(text)

    def _read_pending(self) -> dict[str, list[str]]:
        pending: dict[str, list[str]] = {}
        with contextlib.suppress(FileNotFoundError), self._pending_file.open("rb") as file:
            for text in file:
                with contextlib.suppress(ValueError, LookupError, TypeError):
                    note = json.loads(text)
                    if note["mode"] != self._mode:
                        continue
                    earlier = pending.pop(note["job"], [])
                    if note["run"]:
                        pending[note["job"]] = [*earlier, str(note["run"])]
        return pending

    def _note(self, job_id: str, run_id: str | None) -> None:
        note = {"version": VERSION, "job": job_id, "mode": self._mode, "run": run_id}
        with self._writing(), self._pending_file.open("ab") as file:
            file.write(_encoded(note))

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = f"Cannot write {error.filename or self.path}: {error.strerror}."
            raise EnvironmentProblem(cause, "cannot_record") from None


def _encoded(row: Row) -> bytes:
    return json.dumps(row).encode() + b"\n"


def _entry(row: Row, offset: int) -> Entry:
    status = Status(row["status"])
    code = exit_code_of(status, row["reason"])
    return Entry(offset, row["line"], status, code, row["finished"], row["job"]["mode"])


def _is_torn(text: bytes) -> bool:
    """The last row of a batch that was killed while writing it."""
    is_ours = OPENING.startswith(text[: len(OPENING)]) and not text.endswith(b"\n")
    with contextlib.suppress(ValueError, RecursionError):
        json.loads(text)
        return False
    return is_ours
