"""The receipt of an apply: that this run wrote its patch, and what an undo needs beside it."""

import contextlib
import dataclasses
import json
import time
from dataclasses import dataclass, field
from pathlib import Path

from ..project.apply import apply_patch
from ..project.patch import Patch
from ..util.decode import decode
from ..util.errors import Conflict, EnvironmentProblem
from .run_record import RunRecord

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


def apply_with_receipt(record: RunRecord, project: Path, patch: Patch, receipt: Receipt) -> None:
    """Apply the patch. The receipt reaches the disk first, since a journal may lose its end."""
    earlier = read_receipt(record)
    _write(record, dataclasses.replace(receipt, time=time.time()))
    try:
        apply_patch(project, patch)
    except (Conflict, EnvironmentProblem):
        if earlier:
            _write(record, earlier)
        else:
            drop_receipt(record)
        raise


def read_receipt(record: RunRecord) -> Receipt | None:
    """The stored receipt, if there is one that can be read."""
    with contextlib.suppress(OSError, ValueError):
        return decode(Receipt, json.loads((record.folder / NAME).read_bytes()))
    return None


def drop_receipt(record: RunRecord) -> None:
    """Remove the receipt, if there is one."""
    (record.folder / NAME).unlink(missing_ok=True)


def _write(record: RunRecord, receipt: Receipt) -> None:
    record.write_durably(NAME, json.dumps(vars(receipt)).encode())
