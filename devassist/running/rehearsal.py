"""Finding a bad setting once, before a command starts many runs."""

import os
from collections.abc import Callable

from ..errors import UsageError
from ..models.choice import choose_models
from ..models.keys import Keys
from ..plugins.host import PluginHost
from ..project.sandboxes import check_sandbox_choice
from ..settings.schema import Settings


def rehearse(settings: Settings, warn: Callable[[str], None]) -> tuple[str, set[str]]:
    """Gives the model that a run would use, and the keys that must not be shown."""
    for path in map(os.path.expanduser, settings.mount):
        if os.path.isabs(path) and not os.path.exists(path):  # Another may be a project's own.
            raise UsageError(f"--mount: {path} does not exist")
    with PluginHost(warn, settings) as plugins:
        check_sandbox_choice(settings.sandbox, plugins.sandboxes)
        keys = Keys(plugins.providers)
        return choose_models(settings, plugins.providers, keys, "fix", None).spec, keys.values()
