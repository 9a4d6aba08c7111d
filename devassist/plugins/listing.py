"""What is installed and configured, as a run in this folder would find it."""

from typing import Any

from ..events.bus import Events
from ..project.scan import repository_root
from ..settings.sources import load_settings
from ..util.paths import project_at
from .manager import OFFERS, Plugin, PluginManager


def list_plugins() -> dict[str, Any]:
    """Load every plugin and MCP server, and describe each as JSON data."""
    events, project = Events(), project_at(".")
    settings = load_settings({}, project, repository_root(project), events.warn)
    with PluginManager(events.warn, settings) as manager:
        manager.start_mcp_servers()
        return {"plugins": list(map(_row, manager.plugins)), "warnings": events.warnings}


def _row(plugin: Plugin) -> dict[str, Any]:
    return {
        "name": plugin.name,
        "version": plugin.version,
        "state": plugin.state,
        "error": plugin.error,
        **{kind: [item.name for item in plugin.offers.get(kind, ())] for kind in OFFERS},
        "tools": [
            {"name": tool.name, "scope": tool.scope, "description": tool.description}
            for tool in plugin.offers.get("tools", ())
        ],
        "listens": plugin.listener is not None,
    }
