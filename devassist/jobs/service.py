"""What the API and the page both work with."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..session.preflight import rehearse
from .launcher import Launcher
from .options import settings_at
from .root import Root
from .run_index import Records


class Gateway:
    def __init__(
        self, folder: Path, flags: Mapping[str, Any], parallel: int, warn: Callable[[str], None]
    ) -> None:
        rehearsal = rehearse(settings_at(folder, flags, warn), warn)
        self.model, self.sandbox = rehearsal.models.spec, rehearsal.settings.sandbox
        self.root = Root(folder)
        self.launcher = Launcher(self.root, flags, parallel, warn)
        self.records = Records(self.root, self.launcher.standing, warn)
