"""A run's events as they are written. The journal is the channel, so any run can be followed."""

import asyncio
from collections.abc import AsyncIterator

from ..events.types import CheckpointWritten, EditsRecorded, RunEnded, SnapshotStored
from ..journal.reader import StoredEvent, Tail
from ..journal.run_record import RunRecord
from .service import JobService

POLL_SECONDS = 0.1
NOT_SENT = (CheckpointWritten.type, SnapshotStored.type, EditsRecorded.type)


async def follow(service: JobService, record: RunRecord, after: int) -> AsyncIterator[StoredEvent]:
    """Yield the events after the line `after`, until the run ends or the service does."""
    tail, unsent, launcher = Tail(record, after), list[StoredEvent](), service.launcher
    while True:
        # Asked before reading, so that nothing is written after the last read.
        is_last = not launcher.job_state(record.id) and (
            launcher.is_closed or not await asyncio.to_thread(record.is_going)
        )
        news = await asyncio.to_thread(tail.news)
        unsent += [event for event in news if event.fields["type"] not in NOT_SENT]
        # The ending waits for the process to let go, so that a client can act on it at once.
        waits = not is_last and unsent and unsent[-1].fields["type"] == RunEnded.type
        ready, unsent = (unsent[:-1], unsent[-1:]) if waits else (unsent, [])
        for event in ready:
            yield event
        if is_last:
            return
        await asyncio.sleep(POLL_SECONDS)
