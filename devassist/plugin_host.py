"""Loading plugins from entry points. A faulty one is named and skipped, whole."""

import copy
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import pluggy

from .events import Event
from .hooks import Hooks, SandboxKind, VerifierKind
from .models.protocol import Provider
from .tools.definition import SCOPES, Tool

GROUP = "devassist"
BUILT_IN = "devassist_builtin."
OFFERS = {"tools": Tool, "providers": Provider, "verifiers": VerifierKind, "sandboxes": SandboxKind}


@dataclass
class Plugin:
    name: str
    version: str
    offers: dict[str, list[Any]] = field(default_factory=dict)
    error: str | None = None


class PluginHost:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._manager = pluggy.PluginManager(GROUP)
        self._manager.add_hookspecs(Hooks)
        self.plugins: list[Plugin] = []
        # Built-ins first, then by name: who keeps a contested name never depends on the disk.
        found = entry_points(group=GROUP)
        for entry in sorted(found, key=lambda e: (not e.value.startswith(BUILT_IN), e.name)):
            self.plugins.append(self._load(entry))
        self.tools: dict[str, Tool] = self._named("tools")
        self.providers: dict[str, Provider] = self._named("providers")
        self.verifiers: dict[str, VerifierKind] = self._named("verifiers")
        self.sandboxes: dict[str, SandboxKind] = self._named("sandboxes")

    def _named(self, kind: str) -> dict[str, Any]:
        return {item.name: item for p in self.plugins for item in p.offers.get(kind, ())}

    def _load(self, entry: EntryPoint) -> Plugin:
        plugin = Plugin(entry.name, entry.dist.version if entry.dist else "")
        module = None
        try:
            module = entry.load()
            self._manager.register(module, entry.name)
            self._manager.check_pending()
            is_ours = entry.value.startswith(BUILT_IN)
            plugin.offers = {kind: self._collect(module, kind, is_ours) for kind in OFFERS}
        except (Exception, SystemExit) as error:
            if module is not None and self._manager.is_registered(module):
                self._manager.unregister(module)
            plugin.error = f"{type(error).__name__}: {' '.join(str(error).split())}"
            self._warn(f"Plugin {entry.name} is skipped. {plugin.error}")
        return plugin

    def _collect(self, module: object, kind: str, is_ours: bool) -> list[Any]:
        others = self._manager.get_plugins() - {module}
        hook = self._manager.subset_hook_caller(f"devassist_{kind}", others)
        items = [item for answer in hook() for item in answer]
        owners = {item.name: p.name for p in self.plugins for item in p.offers.get(kind, ())}
        for item in items:
            if not isinstance(item, OFFERS[kind]):
                raise TypeError(f"devassist_{kind} gave {item!r}, not a {OFFERS[kind].__name__}")
            name = vars(item)["name"]
            if name in owners:
                raise ValueError(f"the name {name} is already taken by {owners[name]}")
            owners[name] = "this plugin"
            if isinstance(item, Tool) and not is_ours:  # Ours are checked by our tests.
                check_tool(item)
        return items

    def on_event(self, event: Event) -> None:
        for listener in self._manager.hook.devassist_on_event.get_hookimpls():
            try:
                listener.function(*(copy.deepcopy(event) for _ in listener.argnames))
            except (Exception, SystemExit) as error:
                self._manager.unregister(listener.plugin)
                self._warn(f"Plugin {listener.plugin_name} gets no more events: {error!r}")


def check_tool(tool: Tool) -> None:
    from .tools.validation import check_schema

    if not re.fullmatch(r"[A-Za-z_][\w-]{0,63}", tool.name, re.ASCII):
        raise ValueError(f"{tool.name!r} is not a tool name that models accept")
    if tool.scope not in SCOPES:
        raise ValueError(f"{tool.name} has the scope {tool.scope!r}, not one of {SCOPES}")
    check_schema(tool)
