"""A run's events as they are written. The journal is the channel, so any run can be followed."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from ..events.bus import Event
from ..journal.reader import event_in
from ..journal.run_record import RunRecord
from .service import Gateway

POLL_SECONDS = 0.1
INTERNAL = ("checkpoint", "snapshot", "search_ended")
Numbered = tuple[int, Event]


class Tail:
    def __init__(self, record: RunRecord, after: int) -> None:
        self._path, self._after = record.folder / "journal.jsonl", after
        self._offset = self._lines = 0

    def news(self) -> list[Numbered]:
        """Each with the number of its line."""
        found = []
        with contextlib.suppress(FileNotFoundError), open(self._path, "rb") as journal:
            journal.seek(self._offset)
            for line in journal:
                if not line.endswith(b"\n"):
                    break  # The rest of it is on its way.
                self._offset, self._lines = self._offset + len(line), self._lines + 1
                event = event_in(line) if self._lines > self._after else None
                if event and event["type"] not in INTERNAL:
                    found.append((self._lines, event))
        return found


async def follow(gateway: Gateway, record: RunRecord, after: int) -> AsyncIterator[Numbered]:
    """Until the run ends, or the server does."""
    tail, unsent, launcher = Tail(record, after), list[Numbered](), gateway.launcher
    while True:
        # Asked before reading, so that nothing is written after the last read.
        is_last = not launcher.standing(record.id) and (
            launcher.is_closed or not await asyncio.to_thread(record.is_going)
        )
        unsent += await asyncio.to_thread(tail.news)
        # The ending waits for the process to let go, so that a client can act on it at once.
        waits = not is_last and unsent and unsent[-1][1]["type"] == "loop_complete"
        ready, unsent = (unsent[:-1], unsent[-1:]) if waits else (unsent, [])
        for numbered in ready:
            yield numbered
        if is_last:
            return
        await asyncio.sleep(POLL_SECONDS)
