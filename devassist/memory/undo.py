"""Undone changes. A run's journal has the truth, and a store's marks outlast the journal."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from ..journal.reader import History
from ..journal.run_record import find_run, runs_of
from ..project.patch import Patch
from ..util.errors import UsageError
from .edits import marks_of
from .entries import Episode, digest
from .stores import Stores


def marks_of_undo(run: str, patch: Patch) -> list[str]:
    return [digest(run), *marks_of(patch)]


def undone_by_now(stores: Stores, project: Path, episodes: Iterable[Episode]) -> set[str]:
    """Records any undo that memory missed, also of a run that left no episode."""
    undone = stores.undone()
    here = (each.id for each in runs_of(project) if _was_on(project, each.start_event()))
    missed = []
    for run in {*here, *(episode.run for episode in episodes)}:
        if digest(run) not in undone and (history := _history(run)) and history.was_undone:
            patch: Patch = ()
            with contextlib.suppress(UsageError):
                patch = history.record.load_patch()[1]
            missed += marks_of_undo(run, patch)
    if not missed:
        return undone
    stores.local.mark_undone(missed)
    return stores.undone()


def is_run_undone(run: str, undone: set[str]) -> bool:
    """This very run, and not applied again since."""
    history = _history(run)
    return history.was_undone if history else digest(run) in undone


def _was_on(project: Path, start: dict[str, object]) -> bool:
    return start.get("project") == str(project)


def _history(run: str) -> History | None:
    try:
        record = find_run(run)  # It checks the id, which may come from a team's store.
        return History(record) if record.has_patch else None
    except UsageError:
        return None
