"""The jobs that were started and have no result yet, kept for a run after a kill."""

import dataclasses
import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ..jobs.protocol import PendingApply
from ..util.decode import decode
from ..util.errors import UsageError
from .files import replacing, writing

VERSION = 1


@dataclass(frozen=True)
class PendingJob:
    """A job that was started. Its fields' names are those of the stored format."""

    run: str
    server: str | None
    """The address of the Temporal server that has it, if one does."""
    intent: PendingApply | None = None
    """The patch that it was about to apply."""


class PendingFile:
    """The pending jobs of one results file, by job id. The file exists only while there are any."""

    def __init__(self, results: Path) -> None:
        self.path = results.with_name(f"{results.name}.pending")
        self._jobs = self._read() if self.path.exists() else {}

    def get(self, job_id: str) -> PendingJob | None:
        return self._jobs.get(job_id)

    def check_server(self, address: str | None) -> None:
        """Refuse to go on while another server has workflows, or a job could run twice."""
        if others := {job.server for job in self._jobs.values()} - {None, address}:
            server = others.pop()
            raise UsageError(
                f"an earlier run left workflows at {server}; collect them with --temporal {server},"
                f" or end them there and delete {self.path}"
            )

    def workflows_beside(self, job_ids: Collection[str]) -> list[str]:
        """The runs that a server still has, of jobs other than these."""
        others = (job for job_id, job in self._jobs.items() if job_id not in job_ids)
        return [job.run for job in others if job.server]

    def put(self, job_id: str, job: PendingJob) -> None:
        """Store a job, in place of what was known of it."""
        self._jobs[job_id] = job
        self._write()

    def drop(self, job_id: str) -> None:
        """Forget a job that has its result."""
        if self._jobs.pop(job_id, None):
            self._write()

    def _read(self) -> dict[str, PendingJob]:
        try:
            stored = json.loads(self.path.read_bytes())
            if stored["version"] > VERSION:
                raise UsageError(f"{self.path} was made by a newer DevAssist; upgrade")
            return decode(dict[str, PendingJob], stored["jobs"])
        except (OSError, ValueError, LookupError, TypeError):
            raise UsageError(f"{self.path} is not a batch's; give another --output") from None

    def _write(self) -> None:
        if not self._jobs:
            with writing(self.path):
                self.path.unlink(missing_ok=True)
            return
        jobs = {job_id: dataclasses.asdict(job) for job_id, job in self._jobs.items()}
        with replacing(self.path, 0o600) as file:
            file.write(json.dumps({"version": VERSION, "jobs": jobs}).encode())
