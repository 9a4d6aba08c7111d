"""Settings may name a tool whose plugin is failed or disabled. That must not stop the run."""

import dataclasses
from collections.abc import Callable, Collection

from ..settings.schema import Settings
from .definition import SCOPES


def without_absent_tools(
    settings: Settings, tools: Collection[str], has_gaps: bool, warn: Callable[[str], None]
) -> Settings:
    """While no plugin is missing, an unknown name stays, to be refused as a slip."""
    known = {"", "default", *SCOPES, *map(str.lower, tools)}
    idle_servers = tuple(
        prefix
        for prefix in (f"{server.lower()}_" for server in settings.mcp_servers)
        if not any(name.startswith(prefix) for name in known)
    )

    def stays(given: str) -> bool:
        name = given.strip().lower()
        if name in known or name.startswith(idle_servers):
            return name in known
        if has_gaps:
            warn(f"The settings name the tool {name}, which no loaded plugin has.")
        return not has_gaps

    allow, deny = (
        [name for item in names for name in item.split(",")]
        for names in (settings.allow, settings.deny)
    )
    return dataclasses.replace(
        settings,
        # Control tools are always allowed, whereas an empty list would allow everything.
        allow=tuple(name if stays(name) else "control" for name in allow),
        deny=tuple(filter(stays, deny)),
        breakers={name: policy for name, policy in settings.breakers.items() if stays(name)},
    )
