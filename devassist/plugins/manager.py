"""Loading plugins from entry points and MCP servers. A faulty one is named and skipped."""

import contextlib
import copy
import functools
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import pluggy

from ..environment.sandbox_kind import SandboxKind
from ..events.types import Event
from ..hookspecs import Hooks, VerifierKind
from ..messages import Provider
from ..models.planner import PlannerKind
from ..runners.base import Runner
from ..settings.schema import Settings
from ..tools.definition import COMMANDS, SCOPES, Tool
from ..util.errors import described
from ..util.extras import needs
from ..util.timeouts import Abandoned, call_within
from .isolation import contained

GROUP = "devassist"
DISTRIBUTION = "devassist-agent"
MCP_PREFIX = "mcp:"
OFFERS: dict[str, Any] = {
    "tools": Tool,
    "providers": Provider,
    "planners": PlannerKind,
    "verifiers": VerifierKind,
    "sandboxes": SandboxKind,
    "runners": Runner,
}
OF_THE_MODEL_FLAG = ("providers", "planners")
LISTENER_SECONDS = 10


@dataclass
class Plugin:
    """One entry point or MCP server."""

    name: str
    version: str = ""
    offers: dict[str, list[Any]] = field(default_factory=dict)
    listener: Callable[..., Any] | None = None
    is_disabled: bool = False
    error: str | None = None

    @property
    def state(self) -> str:
        """One of `disabled`, `failed` and `loaded`."""
        if self.is_disabled:
            return "disabled"
        return "failed" if self.error else "loaded"


class PluginManager(contextlib.ExitStack):
    """The installed plugins, and what they offer by name. Leaving it stops the MCP servers."""

    def __init__(self, warn: Callable[[str], None], settings: Settings | None = None) -> None:
        super().__init__()
        self._warn, self._settings = warn, settings or Settings()
        self._disabled = {
            name.strip().lower()
            for names in self._settings.disable_plugins
            for name in names.split(",")
        }
        self.plugins: list[Plugin] = []
        # Built-ins first, then by name: who keeps a contested name never depends on the disk.
        found = entry_points(group=GROUP)
        for entry in sorted(found, key=lambda e: (not _is_built_in(e), e.name, e.value)):
            self.plugins.append(self._load(entry))
        self.tools: dict[str, Tool] = self._named("tools")
        self.providers: dict[str, Provider] = self._named("providers")
        self.planners: dict[str, PlannerKind] = self._named("planners")
        self.verifiers: dict[str, VerifierKind] = self._named("verifiers")
        self.sandboxes: dict[str, SandboxKind] = self._named("sandboxes")
        self.runners: list[Runner] = list(self._named("runners").values())
        for name in sorted(self._settings.plugins.keys() - {p.name for p in self.plugins}):
            warn(f"There are settings for the plugin {name}, which is not installed.")

    def _named(self, kind: str) -> dict[str, Any]:
        return {item.name: item for p in self.plugins for item in p.offers.get(kind, ())}

    def _load(self, entry: EntryPoint) -> Plugin:
        plugin = Plugin(entry.name, entry.dist.version if entry.dist else "")
        plugin.is_disabled = entry.name.lower() in self._disabled
        if plugin.is_disabled:
            return plugin
        try:
            if any(other.name == entry.name for other in self.plugins):
                raise ValueError(f"{entry.value} has the same entry point name as another plugin")
            hooks = _hooks_of(entry)
            own = copy.deepcopy(self._settings.plugins.get(entry.name, {}))
            offers = {}
            for kind in OFFERS:
                answers = getattr(hooks, f"devassist_{kind}")(settings=own)
                offers[kind] = self._accepted(kind, answers, _is_built_in(entry))
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self._skip(plugin, described(error))
            return plugin
        plugin.offers = offers
        if hooks.devassist_on_event.get_hookimpls():
            plugin.listener = functools.partial(_deliver_event, hooks.devassist_on_event, own)
        return plugin

    def _skip(self, plugin: Plugin, cause: str) -> None:
        plugin.error = cause
        self._warn(f"Plugin {plugin.name} is skipped. {cause}")

    def _accepted(self, kind: str, answers: list[Any], is_ours: bool) -> list[Any]:
        items: list[Any] = []
        for answer in answers:
            if isinstance(answer, OFFERS[kind]):
                raise TypeError(f"devassist_{kind} must return a list")
            for item in answer:
                if not is_ours:  # Ours are checked by our tests.
                    _check_offer(kind, item)
                self._check_name_is_free(kind, item.name, items)
                items.append(item if is_ours else contained(item))
        return items

    def _check_name_is_free(self, kind: str, name: str, own: list[Any]) -> None:
        rivals = OF_THE_MODEL_FLAG if kind in OF_THE_MODEL_FLAG else (kind,)
        owners = [(p.name, p.offers.get(each, [])) for p in self.plugins for each in rivals]
        for owner, items in [*owners, ("this plugin", own)]:
            if any(item.name.lower() == name.lower() for item in items):
                raise ValueError(f"the name {name} is already taken by {owner}")

    def start_mcp_servers(self) -> None:
        """Start the configured servers side by side, and add their tools in name order."""
        wanted = {}
        for name in sorted(self._settings.mcp_servers):
            plugin = Plugin(MCP_PREFIX + name)
            plugin.is_disabled = plugin.name.lower() in self._disabled
            self.plugins.append(plugin)
            if not plugin.is_disabled:
                wanted[name] = plugin
        if not wanted:
            return
        try:
            from .mcp_servers import McpServer, ServerFault, event_loop
        except ImportError:
            for plugin in wanted.values():
                self._skip(plugin, f"It {needs('mcp')}")
            return
        loop = self.enter_context(event_loop())
        servers = [McpServer(name, loop, **self._settings.mcp_servers[name]) for name in wanted]
        for server, plugin in zip(servers, wanted.values(), strict=True):
            try:
                plugin.version, tools = server.introduction()
            except ServerFault as fault:
                self._skip(plugin, str(fault))
            else:
                self._adopt(plugin, tools)
        self.tools = self._named("tools")

    def _adopt(self, server: Plugin, tools: list[Tool]) -> None:
        """Add a server's valid tools.

        One bad tool does not cost the rest, since a server is rarely its user's to mend.
        """
        server.offers["tools"] = []
        for tool in tools:
            try:
                check_tool(tool)
                self._check_name_is_free("tools", tool.name, [])
            except ValueError as error:
                self._warn(f"Plugin {server.name} loses a tool: {error}")
            else:
                server.offers["tools"].append(tool)

    def on_event(self, event: Event) -> None:
        """Pass an event to each listening plugin. One that fails or is slow gets no more."""
        seconds = min(LISTENER_SECONDS, self._settings.tool_timeout)
        for plugin in self.plugins:
            if plugin.listener is None:
                continue
            try:
                plugin.listener(event.to_dict(), seconds)
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                plugin.listener = None
                is_late = isinstance(error, Abandoned)
                cause = f"It took over {seconds:g} s." if is_late else described(error)
                self._warn(f"Plugin {plugin.name} gets no more events. {cause}")


def _is_built_in(entry: EntryPoint) -> bool:
    return entry.dist is not None and entry.dist.name == DISTRIBUTION


def _hooks_of(entry: EntryPoint) -> pluggy.HookRelay:
    """Import a plugin and check its hooks.

    Each gets a pluggy manager of its own, so that one that fails half-way leaves nothing
    registered.
    """
    module = entry.load()
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(Hooks)
    manager.register(module, entry.name)
    manager.check_pending()
    for name in vars(Hooks):
        is_defined = name.startswith("devassist_") and hasattr(module, name)
        if is_defined and not getattr(manager.hook, name).get_hookimpls():
            raise TypeError(f"{name} lacks @hookimpl")
    return manager.hook


def _deliver_event(
    hook: pluggy.HookCaller, settings: dict[str, Any], event: dict[str, Any], seconds: float
) -> None:
    given, deadline = {"event": event, "settings": settings}, time.monotonic() + seconds
    for listener in hook.get_hookimpls():
        call = functools.partial(listener.function, *(given[name] for name in listener.argnames))
        call_within(call, lambda: deadline - time.monotonic())


def _check_offer(kind: str, item: Any) -> None:
    expected: Any = OFFERS[kind]
    if not isinstance(item, expected):
        what = getattr(item, "__name__", type(item).__name__)
        raise TypeError(f"devassist_{kind} gave {what}, which is not a {expected.__name__}")
    if kind == "tools":
        check_tool(item)
    elif not re.fullmatch(r"[a-z0-9][a-z0-9_.-]*", item.name) or item.name == "auto":
        raise ValueError(f"no flag could name {item.name!r}: use a-z, 0-9, _ and -, and not auto")


def check_tool(tool: Tool) -> None:
    """Raise if a tool's name, scope, commands or schema cannot be used."""
    from ..tools.validation import check_schema

    if not re.fullmatch(r"[A-Za-z_][\w-]{0,63}", tool.name, re.ASCII):
        raise ValueError(f"{tool.name!r} is not a tool name that models accept")
    if tool.name.lower() in SCOPES:
        raise ValueError(f"{tool.name} is the name of a scope")
    if tool.scope not in SCOPES:
        raise ValueError(f"{tool.name} has the scope {tool.scope!r}, not one of {SCOPES}")
    if not set(tool.commands) <= set(COMMANDS):
        raise ValueError(f"the commands of {tool.name} must be a list from {COMMANDS}")
    check_schema(tool)
