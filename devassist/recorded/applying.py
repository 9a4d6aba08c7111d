"""A person puts a run's patch in the project, takes it out, or turns it down."""

import contextlib
import os
import stat
from collections.abc import Callable
from pathlib import Path

from ..errors import Conflict, UsageError
from ..events import Event
from ..journal.history import History, applying_among, patches_here, reading
from ..journal.store import RunRecord, find_run
from ..memory.remembering import note_applied, note_undone
from ..project.apply import apply_patch, content_at, footprint, is_in_place
from ..project.patch import Change, FileState, Patch, inverse
from ..project.survey import repository_root
from ..result import Result, Status
from ..running.delivery import diff_text
from ..running.ending import FAILURES, result_of_failure
from ..settings.schema import Settings
from ..settings.sources import load_settings
from ..text import counted, well_formed

APPLIED = "the patch was applied"


def apply_recorded(run_id: str | None, warn: Callable[[str], None]) -> Result:
    try:
        record = find_run(run_id) if run_id is not None else _latest_waiting()
        with record.held():
            project, patch = _patch_of(record)
            settings, traces = _settings(project), footprint(project, patch)
            is_new = not is_in_place(project, patch)
            with reading(record):
                is_known = applying_among(record.events())
            apply_patch(project, patch)
            if is_new or not is_known:
                record.note("applied", **traces)
        note_applied(project, record.id, settings, warn)
    except FAILURES as error:
        return result_of_failure(error, run=run_id)
    return _done("applied", f"Took the patch of run {record.id}", record, project, patch)


def undo_recorded(run_id: str | None, warn: Callable[[str], None]) -> Result:
    try:
        record = find_run(run_id) if run_id is not None else _latest_applied()
        with record.held():
            with reading(record):
                events = list(record.events())
                applying = applying_among(events)
            if not applying:
                was_undone = any(event["type"] == "undone" for event in events)
                state = "is already undone" if was_undone else "changed nothing"
                raise UsageError(f"run {record.id} {state}")
            project, patch = _patch_of(record)
            settings = _settings(project)
            with reading(record):
                undoing = _undoing(project, patch, applying)
            apply_patch(project, undoing, since=APPLIED)
            _remove_new_folders(project, patch, applying)
            record.note("undone")
        note_undone(project, record.id, patch, settings, warn)
    except Conflict as error:
        summary = f"Nothing was undone: {error}."
        return Result(status=Status.CONFLICT, reason="conflict", summary=summary, run=run_id)
    except FAILURES as error:
        return result_of_failure(error, run=run_id)
    return _done("undone", f"Undid run {record.id}", record, project, undoing)


def discard_recorded(record: RunRecord) -> None:
    """The patch is kept, and `apply` still takes it by its run's id."""
    with record.held():
        history = History(record, outline=True)
        if not record.has_patch:
            raise UsageError(f"run {record.id} made no patch")
        if history.applying:
            raise UsageError(f"the patch of run {record.id} is applied; undo it first")
        if not history.was_discarded:
            record.note("discarded")


def _patch_of(record: RunRecord) -> tuple[Path, Patch]:
    project, patch = record.load_patch()
    if not project.is_dir():
        raise UsageError(f"{project}, the project of run {record.id}, is gone")
    return project, patch


def _settings(project: Path) -> Settings:
    """Only to find the memory. The patch in question may be what broke a config file."""
    with contextlib.suppress(UsageError):
        return load_settings({}, project, repository_root(project), lambda _: None)
    return Settings()


def _undoing(project: Path, patch: Patch, applying: Event) -> Patch:
    """With the modes that the files really had, which may not be those of the snapshot."""

    def with_mode(state: FileState | None, mode: int | None) -> FileState | None:
        return state._replace(mode=mode) if state and mode is not None else state

    changes = []
    for path, now, original in inverse(patch):
        was, became = applying.get("modes", {}).get(path, (None, None))
        is_as_left = became is not None and now and content_at(project, path) == now.content
        if is_as_left and stat.S_IMODE(os.stat(project / path).st_mode) != became:
            raise Conflict(f"the mode of {path} changed after {APPLIED}")
        changes.append(Change(path, with_mode(now, became), with_mode(original, was)))
    return tuple(changes)


def _remove_new_folders(project: Path, patch: Patch, applying: Event) -> None:
    """Only if empty. Where the journal does not list them, any folder of a new file may be one."""
    known = applying.get("new_folders")
    above = {up for path, before, _ in patch if not before for up in Path(path).parents[:-1]}
    for folder in sorted(above, reverse=True):
        if known is None or folder.as_posix() in known:
            with contextlib.suppress(OSError):
                (project / folder).rmdir()


def _done(reason: str, deed: str, record: RunRecord, project: Path, patch: Patch) -> Result:
    return Result(
        status=Status.DONE,
        reason=reason,
        run=record.id,
        summary=well_formed(f"{deed}: {counted(len(patch), 'file')} in {project}."),
        changed=[well_formed(change.path) for change in patch],
        applied=True,
        patch=diff_text(patch, project, repository_root(project)),
    )


def _latest_waiting() -> RunRecord:
    for history in patches_here():
        if history.applying:
            break  # An older patch was made for code that has changed since.
        if not history.was_discarded:
            return history.record
    raise UsageError("no run in this folder has a patch waiting; give a run's id")


def _latest_applied() -> RunRecord:
    applied = [(event["time"], h.id) for h in patches_here() if (event := h.applying)]
    if not applied:
        raise UsageError("no run in this folder has a patch in place; give a run's id")
    return RunRecord(max(applied)[1])
