"""Dropping the tools of a failed or disabled plugin from the settings, so that the run goes on."""

import dataclasses
from collections.abc import Callable, Collection

from ..settings.schema import Settings
from .definition import SCOPES


def without_absent_tools(
    settings: Settings, tools: Collection[str], has_gaps: bool, warn: Callable[[str], None]
) -> Settings:
    """The settings without the names of tools that a missing plugin or server may own.

    `has_gaps` says that a plugin is missing. While none is, an unknown name stays, to be refused as
    a slip.
    """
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
