"""What becomes of a run's patch: it is always kept, and applied only if it was proven."""

import dataclasses
import os
import time
from pathlib import Path

from .ending import Ending, ending_of_failure
from .errors import Conflict, EnvironmentProblem, UsageError
from .journal.store import RunRecord, find_run, runs_of
from .project.apply import apply_patch
from .project.patch import Patch, unified_diff
from .project.survey import repository_root
from .result import EXIT_CODES, Result, Status
from .settings.schema import Settings
from .text import counted, well_formed
from .workbench import Workbench


def patch_file_of(settings: Settings) -> Path | None:
    """Checked before the run, so that no work is lost to a mistyped path."""
    if not settings.patch:
        return None
    path = Path(os.path.expanduser(settings.patch)).absolute()
    writable = os.access(path if os.path.exists(path) else path.parent, os.W_OK)
    if os.path.isdir(path) or not os.path.isdir(path.parent) or not writable:
        raise UsageError(f"--patch: cannot write {settings.patch}")
    return path


def _diff(patch: Patch, project: Path, root: Path) -> bytes:
    prefix = "".join(f"{part}/" for part in project.relative_to(root).parts)
    return unified_diff(patch, prefix)


def diff_text(patch: Patch, project: Path, root: Path) -> str:
    return _diff(patch, project, root).decode("utf-8", "replace")


def deliver(ending: Ending, bench: Workbench, record: RunRecord, patch_file: Path | None) -> Ending:
    settings = bench.settings
    try:
        if ending.patch:
            record.save_patch(bench.project, ending.patch)
        if patch_file:
            _write(patch_file, _diff(ending.patch, bench.project, bench.root))
        if not ending.patch or EXIT_CODES[ending.status] or settings.dry_run or settings.check:
            found = settings.check and ending.status is Status.FIXED
            return dataclasses.replace(ending, reason="fix_found") if found else ending
        apply_patch(bench.project, ending.patch)
    except (Conflict, EnvironmentProblem) as error:
        return Ending(*ending_of_failure(error), ending.patch, ending.tests, ending.verifiers)
    return dataclasses.replace(ending, applied=True)


def _write(patch_file: Path, diff: bytes) -> None:
    try:
        patch_file.write_bytes(diff)
    except OSError as error:
        raise EnvironmentProblem(f"--patch: {error.strerror}", "cannot_record") from None


def apply_recorded(run_id: str | None) -> Result:
    """`devassist apply`: the person takes a patch on their own judgement."""
    try:
        record = find_run(run_id) if run_id else _latest_waiting()
        project, patch = record.load_patch()
        if not project.is_dir():
            raise UsageError(f"{project}, the project of run {record.id}, is gone")
        apply_patch(project, patch)
        record.append({"type": "applied", "time": round(time.time(), 3)})
    except (UsageError, Conflict, EnvironmentProblem) as error:
        status, reason, summary = ending_of_failure(error)
        return Result(status=status, reason=reason, summary=summary, run=run_id)
    return Result(
        status=Status.DONE,
        reason="applied",
        run=record.id,
        summary=well_formed(
            f"Took the patch of run {record.id}: {counted(len(patch), 'file')} in {project}."
        ),
        changed=[well_formed(change.path) for change in patch],
        applied=True,
        patch=diff_text(patch, project, repository_root(project)),
    )


def _latest_waiting() -> RunRecord:
    for record in runs_of(Path.cwd()):
        if any(map(_tells_of_applying, record.events())):
            break  # An older patch was made for code that has changed since.
        if record.has_patch:
            return record
    raise UsageError("no run in this folder has a patch waiting; give a run's id")


def _tells_of_applying(event: dict[str, object]) -> bool:
    result = event.get("result")
    return event["type"] == "applied" or (
        isinstance(result, dict) and result.get("applied") is True
    )
