"""Finding a bad setting once, before a command starts many runs."""

import os
from collections.abc import Callable
from pathlib import Path

from ..environment.interpreter import named_python
from ..events.bus import Events
from ..models.keys import Keys
from ..plugins.manager import PluginManager
from ..settings.schema import Settings
from ..util.errors import UsageError
from .setup import Assignment, Setup


def check_settings(settings: Settings, warn: Callable[[str], None]) -> Setup:
    """Set a run up without starting it. Raises `UsageError` for a bad setting."""
    here = Path.cwd()
    if settings.python and not (settings.image or settings.build_image):
        named_python(settings.python)
    for path in map(os.path.expanduser, settings.mount):
        if os.path.isabs(path) and not os.path.exists(path):  # Another may be a project's own.
            raise UsageError(f"--mount: {path} does not exist")
    with PluginManager(warn, settings) as plugins:
        return Setup.of(Assignment("fix", here, here, None), settings, plugins, Events())


def model_keys(settings: Settings, warn: Callable[[str], None]) -> set[str]:
    """The API keys that this machine has set, for any installed provider."""
    with PluginManager(warn, settings) as plugins:
        return {*Keys(plugins.providers).values()}
