"""Finding recorded runs: by id, by folder, or the latest that fits."""

import contextlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from ..events.types import RunStarted
from ..util.errors import UsageError
from ..util.storage import home
from .reader import Journal, start_of
from .run_record import RunRecord


def find_run(run_id: str) -> RunRecord:
    """The run with this id. Raises `UsageError` if there is none."""
    record = RunRecord(run_id.strip().lower())
    with contextlib.suppress(OSError):
        if re.fullmatch(r"[\w-]+", record.id) and record.journal_path.stat().st_size:
            return record
    raise UsageError(f"there is no run {run_id!r} in {home()}")


def all_runs() -> list[tuple[RunStarted, RunRecord]]:
    """Every run with its first event, latest first. A damaged run's event is empty."""
    records = (RunRecord(path.name) for path in home().glob("runs/*/"))
    started = [(start_of(record) or RunStarted(), record) for record in records]
    return sorted(started, key=lambda pair: pair[0].time, reverse=True)


def runs_of(folder: Path) -> Iterator[RunRecord]:
    """The runs that were made in this folder or on it, latest first."""
    for start, record in all_runs():
        if str(folder) in (start.project, start.cwd):
            yield record


def chosen_run(run_id: str | None, fits: Callable[[Journal], object], wanted: str) -> RunRecord:
    """The run with this id or, with none, this folder's latest whose milestones fit."""
    if run_id is not None:
        return find_run(run_id)
    for record in runs_of(Path.cwd()):
        with contextlib.suppress(UsageError):
            if fits(Journal.read(record, only=())):
                return record
    raise UsageError(
        f"no run in this folder {wanted}; give a run's id (see `devassist runs --all`)"
    )
