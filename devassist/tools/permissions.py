"""Which tools a run offers: `--allow` and `--deny`, by scope or by name."""

import difflib
from collections.abc import Collection, Mapping

from ..settings.schema import Settings
from ..util.errors import UsageError
from .definition import SCOPES, Tool


class Permissions:
    """The tools that a command offers under the settings, and whether any may change files."""

    def __init__(self, tools: Mapping[str, Tool], command: str, settings: Settings) -> None:
        self._allow = _names(settings.allow, tools, "--allow")
        self._deny = _names(settings.deny, tools, "--deny")
        if command == "ask":
            self._deny.add("write")
        self.offered = {
            n: t for n, t in tools.items() if command in t.commands and self._permits(t)
        }
        # Or a command could do what the write tools may not.
        self.may_change_files = any(tool.scope == "write" for tool in self.offered.values())

    def _permits(self, tool: Tool) -> bool:
        names = {tool.name.lower(), tool.scope}
        is_allowed = not self._allow or names & self._allow or tool.scope == "control"
        return bool(is_allowed) and not names & self._deny


def _names(given: Collection[str], tools: Collection[str], flag: str) -> set[str]:
    names = {name.strip().lower() for item in given for name in item.split(",")} - {""}
    known = [*SCOPES, *map(str.lower, tools)]
    if unknown := names.difference(known):
        name = min(unknown)
        nearest = difflib.get_close_matches(name, known, 1, 0)[0]
        raise UsageError(f"{flag}: {name!r} is no scope or tool; did you mean {nearest}?")
    return names
