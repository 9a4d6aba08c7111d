"""The settings of a follow-up that a server runs: its own, with the checks that the run had."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..events.types import SegmentStarted
from ..project.scan import repository_root
from ..settings.schema import Settings
from ..settings.sources import from_options, load_settings
from ..util.errors import UsageError

TAKEN = ("test", "target", "setup")
"""The run's holds, unless the server sets one for every run."""
ADDED = ("gate", "protect", "exclude", "deny", "verify", "accept")
"""These only narrow what a run may do, so both the run's and the server's hold."""


class NeedsSandbox(UsageError):
    """The run has commands of its own, and the server would run them on its host."""


def is_set_by_server(name: str, flags: Mapping[str, object]) -> bool:
    """Whether a flag or a variable gives the setting. These outrank a project's own config too."""
    return bool(flags.get(name) or os.environ.get(f"DEVASSIST_{name.upper()}", "").strip())


def follow_up_settings(
    opening: SegmentStarted, flags: Mapping[str, object], warn: Callable[[str], None]
) -> Settings:
    """The settings that a new run would have, with the recorded run's tests and restrictions.

    Nothing else is taken, since a run from a shell may have had more than the server allows.
    """
    project = Path(opening.project)
    own = load_settings(flags, project, repository_root(project), warn)
    recorded = from_options({n: opening.settings.get(n) or None for n in (*TAKEN, *ADDED, "allow")})
    recorded["exclude"] = [text for text in recorded.get("exclude", ()) if not text.startswith("!")]
    values: dict[str, Any] = {"allow": own.allow or recorded.get("allow", ())}
    values |= {n: recorded[n] for n in TAKEN if n in recorded and not is_set_by_server(n, flags)}
    for name in ADDED:  # The server's come last, since the last pattern that matches decides.
        others = [each for each in recorded.get(name, ()) if each not in getattr(own, name)]
        values[name] = (*others, *getattr(own, name))
    settings = dataclasses.replace(own, **values)
    if own.sandbox == "none" and {*settings.commands, *settings.gate} - {*own.commands, *own.gate}:
        raise NeedsSandbox(
            "This server has no sandbox, so it does not take the run's own test, set-up or gate"
            " commands. Follow up in a shell, or start a new run."
        )
    return settings
