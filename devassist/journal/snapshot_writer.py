"""Storing a run's starting state in the background, while its tests run."""

import functools
import threading
from typing import Self

from ..events.bus import Events
from ..events.types import SnapshotStored
from ..guard.budget import Budget, LimitReached
from ..project.scan import MB
from ..project.snapshot import Snapshot
from . import snapshots
from .blobs import BlobError

MAX_KEPT_BYTES = 512 * MB


class SnapshotWriter:
    """Stores one run's snapshot. `most_mb` caps the starting states of all runs together."""

    def __init__(self, run: str, most_mb: int, events: Events) -> None:
        self._run, self._most_bytes, self._events = run, most_mb * MB, events
        self._thread: threading.Thread | None = None
        self._is_wanted = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.finish(wait=False)

    def start(self, snapshot: Snapshot, budget: Budget) -> None:
        """Begin storing the snapshot on a thread, unless it is too large."""
        if sum(entry.size for entry in snapshot.entries) <= min(MAX_KEPT_BYTES, self._most_bytes):
            self._thread = threading.Thread(target=self._keep, args=(snapshot, budget), daemon=True)
            self._thread.start()

    def finish(self, wait: bool) -> None:
        """End the thread: once it is done if `wait`, and otherwise as soon as it can stop."""
        self._is_wanted = self._is_wanted and wait
        if self._thread:
            self._thread.join()

    def _seconds_left(self, budget: Budget) -> float:
        if not self._is_wanted:
            raise LimitReached("interrupted")
        return budget.seconds_left()

    def _keep(self, snapshot: Snapshot, budget: Budget) -> None:
        seconds_left = functools.partial(self._seconds_left, budget)
        keys = self._events.secrets.stand_ins.by_key
        try:
            digest = snapshots.save(snapshot, self._run, keys, seconds_left, self._most_bytes)
        except LimitReached:
            return
        except BlobError as error:
            self._events.warn(f"The starting state is not kept for a replay: {error}.")
        else:
            self._events.emit(SnapshotStored(digest=digest))
