"""The receipt of an apply: that this run wrote its patch, and what an undo needs beside it."""

import contextlib
import dataclasses
import json
import time
from dataclasses import dataclass, field
from pathlib import Path

from ..project.apply import apply_patch, footprint
from ..project.patch import Patch, step_between
from ..util.decode import decode
from ..util.errors import Conflict, EnvironmentProblem
from .run_record import EARLIER_PATCH, RunRecord

NAME = "applied.json"


@dataclass(frozen=True, kw_only=True)
class Receipt:
    """The record of one apply: when it was, and the state of the files before it."""

    version: int = 1
    time: float = 0.0
    modes: dict[str, tuple[int | None, int | None]] = field(default_factory=dict)
    """Each file's mode, before and after."""
    new_folders: list[str] | None = None
    """None if they are unknown."""
    found: list[str] = field(default_factory=list)
    """The files that were already patched."""
    changed: list[str] = field(default_factory=list)
    """The project's files that had changed since the proof."""


def receipt_for(record: RunRecord, project: Path, earlier: Patch, patch: Patch) -> Receipt:
    """The receipt of the whole patch, for a project that holds the run's `earlier` one."""
    receipt = Receipt(**footprint(project, step_between(earlier, patch)))
    if not earlier:
        return receipt
    first = read_receipt(record) or Receipt()
    modes = dict(receipt.modes)
    for path, before, _ in earlier:
        was, became = first.modes.get(path, (before.mode if before else None, None))
        modes[path] = was, modes.get(path, (None, became))[1]
    is_known = first.new_folders is not None
    folders = sorted({*(first.new_folders or ()), *(receipt.new_folders or ())})
    return Receipt(modes=modes, new_folders=folders if is_known else None)


def apply_with_receipt(record: RunRecord, project: Path, patch: Patch, receipt: Receipt) -> None:
    """Apply the patch. The receipt reaches the disk first, since a journal may lose its end."""
    earlier = read_receipt(record)
    write_receipt(record, dataclasses.replace(receipt, time=time.time()))
    try:
        apply_patch(project, patch)
    except (Conflict, EnvironmentProblem):
        if earlier:
            write_receipt(record, earlier)
        else:
            drop_receipt(record)
        raise
    record.drop_patch(EARLIER_PATCH)


def read_receipt(record: RunRecord) -> Receipt | None:
    """The stored receipt, if there is one that can be read."""
    with contextlib.suppress(OSError, ValueError):
        return decode(Receipt, json.loads((record.folder / NAME).read_bytes()))
    return None


def drop_receipt(record: RunRecord) -> None:
    """Remove the receipt, if there is one."""
    (record.folder / NAME).unlink(missing_ok=True)


def write_receipt(record: RunRecord, receipt: Receipt) -> None:
    """Store the receipt, and wait for the disk."""
    record.write_durably(NAME, json.dumps(vars(receipt)).encode())
