"""The jobs that were started and have no result yet, kept for a run after a kill."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ..jobs.protocol import PendingApply
from ..util.errors import UsageError
from .files import replacing, writing

VERSION = 1


class PendingJob(NamedTuple):
    run: str
    server: str | None
    intent: PendingApply | None = None


class PendingFile:
    """The file exists only while there are any."""

    def __init__(self, results: Path) -> None:
        self._path = results.with_name(f"{results.name}.pending")
        self._starts = self._read() if self._path.exists() else {}

    def get(self, job_id: str) -> PendingJob | None:
        return self._starts.get(job_id)

    def check_server(self, address: str | None) -> None:
        """Or a job could be run here while its workflow still waits there."""
        if others := {start.server for start in self._starts.values()} - {None, address}:
            server = others.pop()
            raise UsageError(
                f"an earlier run left workflows at {server}; collect them with --temporal {server},"
                f" or end them there and delete {self._path}"
            )

    def workflows_beside(self, job_ids: Collection[str]) -> list[str]:
        return [s.run for job, s in self._starts.items() if s.server and job not in job_ids]

    def put(self, job_id: str, start: PendingJob) -> None:
        self._starts[job_id] = start
        self._write()

    def drop(self, job_id: str) -> None:
        if self._starts.pop(job_id, None):
            self._write()

    def _read(self) -> dict[str, PendingJob]:
        try:
            stored = json.loads(self._path.read_bytes())
            if stored["version"] > VERSION:
                raise UsageError(f"{self._path} was made by a newer DevAssist; upgrade")
            return {
                job: PendingJob(
                    str(start["run"]),
                    start["server"],
                    start["intent"] and PendingApply(**start["intent"]),
                )
                for job, start in stored["jobs"].items()
            }
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            raise UsageError(f"{self._path} is not a batch's; give another --output") from None

    def _write(self) -> None:
        if not self._starts:
            with writing(self._path):
                self._path.unlink(missing_ok=True)
            return
        jobs = {
            job: {"run": run, "server": server, "intent": intent and vars(intent)}
            for job, (run, server, intent) in self._starts.items()
        }
        with replacing(self._path, 0o600) as file:
            file.write(json.dumps({"version": VERSION, "jobs": jobs}).encode())
