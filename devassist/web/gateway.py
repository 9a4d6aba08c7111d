"""What the API and the page both work with."""

import asyncio
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..journal.store import RunRecord
from ..running.rehearsal import rehearse
from .launcher import Launcher
from .ordering import settings_at
from .records import Records
from .refusal import Refusal
from .root import Root


class Gateway:
    def __init__(
        self, folder: Path, flags: Mapping[str, Any], parallel: int, warn: Callable[[str], None]
    ) -> None:
        rehearsal = rehearse(settings_at(folder, flags, warn), warn)
        self.model, self.sandbox = rehearsal.models.spec, rehearsal.settings.sandbox
        self.root = Root(folder)
        self.launcher = Launcher(self.root, flags, parallel, warn)
        self.records = Records(self.root, self.launcher.has, warn)

    async def cancel(self, record: RunRecord) -> None:
        """One that has ended is left as it is: the client could not have known."""
        if self.launcher.has(record.id):
            self.launcher.interrupt(record.id)
        elif (await asyncio.to_thread(self.records.describe, record)).status == "running":
            raise Refusal(409, "not_possible", "This server did not start the run; stop it there.")
