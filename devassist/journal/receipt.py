"""The receipt of an apply: that this run wrote its patch, and what an undo needs beside it."""

import contextlib
import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..project.apply import apply_patch
from ..project.patch import Patch
from ..util.errors import Conflict, EnvironmentProblem
from .durable import write_durably
from .run_record import RunRecord

NAME = "applied.json"
Receipt = dict[str, Any]
"""The `time`, and the `modes` and `new_folders` of `footprint`. It may also list the files that
it `found` already patched, and those that had `changed` since the proof."""


def apply_with_receipt(
    record: RunRecord, project: Path, patch: Patch, traces: Mapping[str, Any]
) -> None:
    """Apply the patch. The receipt reaches the disk first, since a journal may lose its end."""
    earlier = read_receipt(record)
    with contextlib.suppress(OSError), open(record.folder / "patch.json", "rb") as kept:
        os.fsync(kept.fileno())
    _write(record, {**traces, "time": time.time()})
    try:
        apply_patch(project, patch)
    except (Conflict, EnvironmentProblem):
        if earlier:
            _write(record, earlier)
        else:
            drop_receipt(record)
        raise


def read_receipt(record: RunRecord) -> Receipt | None:
    with contextlib.suppress(OSError, ValueError):
        receipt = json.loads((record.folder / NAME).read_bytes())
        return receipt if isinstance(receipt, dict) else None
    return None


def drop_receipt(record: RunRecord) -> None:
    (record.folder / NAME).unlink(missing_ok=True)


def _write(record: RunRecord, receipt: Receipt) -> None:
    write_durably(record, NAME, json.dumps(receipt).encode())
