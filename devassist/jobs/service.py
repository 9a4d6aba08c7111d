"""The job service, on which both the HTTP API and the page are built."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..session.preflight import check_settings
from .launcher import Launcher
from .request_builder import settings_at
from .root import Root
from .run_index import RunIndex


class JobService:
    """A root folder, the launcher of its runs and their index. Bad settings raise `UsageError`."""

    def __init__(
        self, folder: Path, flags: Mapping[str, Any], parallel: int, warn: Callable[[str], None]
    ) -> None:
        checked = check_settings(settings_at(folder, flags, warn), warn)
        self.model, self.sandbox = checked.models.spec, checked.settings.sandbox
        self.root = Root(folder)
        self.launcher = Launcher(self.root, flags, parallel, warn)
        self.runs = RunIndex(self.root, self.launcher.job_state, warn)
