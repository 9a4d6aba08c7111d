"""`runs`: what is recorded, and removing what is old."""

import re
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ..journal import snapshots
from ..journal.blobs import BlobError
from ..journal.patch_state import KeptPatch
from ..journal.reader import History, reading
from ..journal.run_record import RunRecord, StillGoing, all_runs, runs_of
from ..memory.service import forget_runs
from ..util.errors import EnvironmentProblem, UsageError
from ..util.text import well_formed

UNITS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


@dataclass(frozen=True, kw_only=True)
class Row:
    run: str
    status: str
    """A result's, or `running`, `killed` or `unreadable`."""
    started: float | None = None
    command: str | None = None
    project: str | None = None
    request: str | None = None
    model: str | None = None
    patch: str | None = None
    """`applied`, `undone`, `discarded` or `waiting`; None if there is none."""
    tokens: int = 0
    cost_usd: float | None = None


def records_in(folder: Path | None) -> Iterator[RunRecord]:
    return runs_of(folder) if folder else (record for _, record in all_runs())


def row_of(record: RunRecord, *, is_going: bool = False) -> Row:
    """Whoever knows that the run `is_going` is spared the wait for its lock."""
    try:
        history = History(record, outline=True)
        if not (is_going or history.result or (is_going := record.is_going())):
            history = History(record, outline=True)  # It may have ended while we tried its lock.
        with reading(record):
            start, usage = history.start, history.usage()
            ending = history.result.status.value if history.result else "killed"
            return Row(
                run=record.id,
                status="running" if is_going else ending,
                started=datetime.fromtimestamp(start["time"]).timestamp(),
                command=str(start["command"]),
                project=well_formed(start["project"]),
                request=start["request"] and str(start["request"]),
                model=str(history.sittings[-1].opening["model"]),
                patch=_fate_of_patch(record),
                tokens=usage.input_tokens + usage.output_tokens,
                cost_usd=usage.cost_usd,
            )
    except UsageError:
        return Row(run=well_formed(record.id), status="unreadable")


def _fate_of_patch(record: RunRecord) -> str | None:
    if kept := KeptPatch.find(record):
        return kept.state().fate
    return "waiting" if record.has_patch else None  # `apply` says what is wrong with it.


def prune(folder: Path | None, age: str, warn: Callable[[str], None]) -> list[str]:
    """Removes the runs to which nothing has happened for that long, and gives their ids."""
    cutoff, removed = time.time() - _seconds_in(age), []
    for record in list(records_in(folder)):
        try:
            journal = record.folder / "journal.jsonl"
            if (journal if journal.exists() else record.folder).stat().st_mtime > cutoff:
                continue
            with record.held():
                journal.unlink(missing_ok=True)  # First, so that no half of a run is ever opened.
            shutil.rmtree(record.folder)
            removed.append(record.id)
        except (StillGoing, FileNotFoundError):
            continue
        except (OSError, EnvironmentProblem) as error:
            warn(f"Run {record.id} could not be removed: {error}")
    if removed:
        forget_runs(removed)
        try:
            snapshots.drop_those_of_gone_runs()
        except BlobError as error:
            warn(f"Their starting states could not be removed: {error}.")
    return removed


def _seconds_in(age: str) -> float:
    if match := re.fullmatch(r"(\d{1,6}) *([mhdw])|0", age.strip().lower(), re.ASCII):
        return int(match[1]) * UNITS[match[2]] if match[1] else 0
    raise UsageError(f"--prune takes an age such as 30m, 12h, 30d or 8w, or 0 for all; not {age!r}")
