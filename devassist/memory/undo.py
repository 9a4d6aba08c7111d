"""Undone changes. A run's journal has the truth, and a store's marks outlast the journal."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from ..journal.index import all_runs, find_run
from ..journal.patch_state import PatchHistory
from ..journal.run_record import RunRecord
from ..project.patch import Patch
from ..util.errors import UsageError
from .edits import marks_of
from .entries import Episode, digest
from .stores.selection import Stores


def marks_of_undo(run: str, patch: Patch) -> list[str]:
    """The marks that record an undo: one for the run, and one for each hunk."""
    return [digest(run), *marks_of(patch)]


def undone_by_now(stores: Stores, project: Path, episodes: Iterable[Episode]) -> set[str]:
    """The marks of all undone changes, brought up to date from the journals.

    This records any undo that memory missed, also of a run that left no episode.
    """
    undone = stores.undone()
    here = (record.id for start, record in all_runs() if start.project == str(project))
    missed = []
    for run in {*here, *(episode.run for episode in episodes)}:
        record = None if digest(run) in undone else _with_a_patch(run)
        if record and PatchHistory.of(record).was_undone:
            patch: Patch = ()
            with contextlib.suppress(UsageError):
                patch = record.load_patch()[1]
            missed += marks_of_undo(run, patch)
    if not missed:
        return undone
    stores.local.mark_undone(missed)
    return stores.undone()


def is_run_undone(run: str, undone: set[str]) -> bool:
    """Whether this very run was undone, and not applied again since."""
    record = _with_a_patch(run)
    return PatchHistory.of(record).was_undone if record else digest(run) in undone


def _with_a_patch(run: str) -> RunRecord | None:
    try:
        record = find_run(run)  # It checks the id, which may come from a team's store.
    except UsageError:
        return None
    return record if record.has_patch else None
