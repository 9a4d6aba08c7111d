"""Which finished jobs have a project that has changed since, and so are to run again."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from ..jobs.protocol import digest_of
from ..journal.patch_state import PatchHistory
from ..journal.proof_basis import Basis
from ..journal.run_record import RunRecord
from ..project.apply import content_at
from ..project.scan import repository_root
from ..util.errors import UsageError
from .results_file import Row


class ProjectChanges:
    """Compares projects with what their jobs were run on. The batch's own work is no change."""

    def __init__(self, finished: Iterable[Row], own_files: Iterable[Path]) -> None:
        self._own_files = set(own_files)
        self._patched: dict[str, list[str]] = {}
        """By run: the files that its applied patch wrote."""
        self._left: dict[Path, str | None] = {}
        """The digest of each patched file, as the last job to write it left it."""
        records = (_record_of(row) for row in finished if row.get("applied"))
        for record in sorted(filter(None, records), key=_start_of):
            with contextlib.suppress(UsageError):
                project, patch = record.load_patch()
                self._patched[record.id] = [change.path for change in patch]
                for path, _, after in patch:
                    self._left[project / path] = digest_of(after.content if after else None)

    def has_changed(self, row: Row) -> bool:
        """Whether a job's project has changed. False if its run is not on record here."""
        if not (record := _record_of(row)):
            return False
        project = Path(row["job"]["path"])
        try:
            basis = Basis.load(record) or _basis_by_time(record, project)
            changed = [*basis.changes(), *self._patched.get(record.id, ())]
        except UsageError:  # It has outgrown a run, or the record is damaged.
            return True
        return not all(self._is_own_work(Path(os.path.normpath(project / p))) for p in changed)

    def _is_own_work(self, file: Path) -> bool:
        if file in self._left:
            return self._left[file] == digest_of(content_at(file.parent, file.name))
        return file in self._own_files


def _record_of(row: Row) -> RunRecord | None:
    """The record of a job that ran on a folder of this machine."""
    if not (row.get("run") and row["job"].get("path")):
        return None
    record = RunRecord(str(row["run"]))
    return record if record.journal_path.exists() else None


def _start_of(record: RunRecord) -> float:
    with contextlib.suppress(UsageError):
        return PatchHistory.of(record).opening.time
    return 0


def _basis_by_time(record: RunRecord, project: Path) -> Basis:
    """For a run that stored no basis: any file that was written after it began has changed."""
    opening = PatchHistory.of(record).opening
    exclude = list(opening.settings.get("exclude", ()))
    return Basis(project, repository_root(project), opening.time, exclude=exclude)
