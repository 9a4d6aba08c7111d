"""Finding a bad setting once, before a command starts many runs."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from ..environment.interpreter import named_python
from ..events.bus import Events
from ..plugins.manager import PluginHost
from ..settings.schema import Settings
from ..util.errors import UsageError
from .session import Job, Run


def rehearse(settings: Settings, warn: Callable[[str], None]) -> Run:
    """Puts a run together and leaves it."""
    here = Path.cwd()
    if settings.python and not (settings.image or settings.build_image):
        named_python(settings.python)
    for path in map(os.path.expanduser, settings.mount):
        if os.path.isabs(path) and not os.path.exists(path):  # Another may be a project's own.
            raise UsageError(f"--mount: {path} does not exist")
    with PluginHost(warn, settings) as plugins:
        return Run(Job("fix", here, here, None), settings, plugins, Events(), time.monotonic())
