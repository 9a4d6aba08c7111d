"""The results file, which is also how a second run knows what finished."""

import contextlib
import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from ..jobs.protocol import JobResult
from ..result import Status, exit_code_of
from ..util.errors import EnvironmentProblem, UsageError
from ..util.storage import home, locked
from ..util.text import without_keys
from .files import replacing, writing
from .jobs import FIELDS, PREVIEWS, BatchJob, digest

VERSION = 1
OPENING = b'{"status": '
Row = dict[str, Any]


class ResultLine(NamedTuple):
    """What is kept in memory of a row. Its patch stays on disk."""

    job_id: str
    offset: int
    status: Status
    exit_code: int


def row_of(job: BatchJob, job_result: JobResult, is_finished: bool, keys: Collection[str]) -> Row:
    """A job's line in the results file, with no model's key in it."""
    asked = {name: (text := getattr(job, name)) and without_keys(text, keys) for name in FIELDS}
    return job_result.result.to_dict() | {
        "patch_base64": job_result.patch_base64,
        "line": job.line,
        "job": {"id": job.id, **asked, "commit": job_result.commit, "mode": job.mode},
        "finished": is_finished,
        "version": VERSION,
    }


def own_folder() -> Path:
    """Where locks, and results with no `--output`, are kept."""
    return home() / "batches"


class ResultsFile(contextlib.ExitStack):
    """A batch's results file, locked while it is open.

    Rows are appended as jobs end. Only a finished row replaces a finished one.
    """

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = Path(os.path.realpath(path))
        self.finished: dict[str, ResultLine] = {}
        self.unfinished: dict[str, ResultLine] = {}
        """Of this batch run."""

    def __enter__(self) -> Self:
        try:
            own_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            self.enter_context(locked(own_folder() / f"{digest(str(self.path))}.lock"))
            self._file = self.enter_context(self.path.open("a+b"))
        except BlockingIOError:
            raise UsageError(f"another batch is writing {self.path}") from None
        except OSError as error:
            place = error.filename or self.path
            raise UsageError(f"cannot write {place}: {error.strerror}") from None
        self._read()
        self.unfinished.clear()
        return self

    def add(self, row: Row) -> None:
        """Append a row."""
        with writing(self.path):
            self._index(row, self._file.seek(0, os.SEEK_END))
            self._file.write(_encoded(row))
            self._file.flush()

    def row_at(self, entry: ResultLine) -> Row:
        """Read a row back from the file."""
        self._file.seek(entry.offset)
        with contextlib.suppress(ValueError, LookupError, TypeError):
            row: Row = json.loads(self._file.readline())
            if row["job"]["id"] == entry.job_id:
                return row
        raise EnvironmentProblem(f"{self.path} was edited while the batch ran.", "cannot_record")

    def tidy(self, lines: Mapping[str, int]) -> None:
        """Put the rows in the order of `lines`. One that answers no line is kept, with none."""
        placed = [
            (None if job_id in self.unfinished else lines.get(job_id), entry)
            for job_id, entry in self.finished.items()
        ]
        placed += [(lines[job_id], entry) for job_id, entry in self.unfinished.items()]
        with replacing(self.path, os.fstat(self._file.fileno()).st_mode) as file:
            for line, entry in sorted(placed, key=lambda pair: pair[0] or 0):
                self._index(row := self.row_at(entry) | {"line": line}, file.tell())
                file.write(_encoded(row))
        with writing(self.path):
            self._file = self.enter_context(self.path.open("a+b"))

    def _index(self, row: Row, offset: int) -> None:
        job_id, status = row["job"]["id"], Status(row["status"])
        entry = ResultLine(job_id, offset, status, exit_code_of(status, row["reason"]))
        (self.finished if row["finished"] else self.unfinished)[job_id] = entry

    def drop_previews_of(self, job: BatchJob) -> None:
        """Forget a job's dry runs and checks, now that it has a real result."""
        for mode in PREVIEWS:
            self.finished.pop(f"{job.id}-{mode}", None)

    def _read(self) -> None:
        offset = self._file.seek(0)
        for number, text in enumerate(self._file, 1):
            try:
                row = json.loads(text)
                if row["version"] > VERSION:
                    raise UsageError(f"{self.path} was made by a newer DevAssist; upgrade")
                self._index(row, offset)
            except (ValueError, LookupError, TypeError, RecursionError):
                if text.decode("utf-8-sig", "replace").strip() and not _is_torn(text):
                    raise UsageError(
                        f"line {number} of {self.path} is not a result of a batch, so the file is"
                        " left alone; give another --output"
                    ) from None
            offset += len(text)


def _encoded(row: Row) -> bytes:
    return json.dumps(row).encode() + b"\n"


def _is_torn(text: bytes) -> bool:
    """Whether this is the last row of a batch that was killed while writing it."""
    with contextlib.suppress(ValueError, RecursionError):
        json.loads(text)
        return False
    return OPENING.startswith(text[: len(OPENING)]) and not text.endswith(b"\n")
