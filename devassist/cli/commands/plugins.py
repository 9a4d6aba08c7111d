"""`devassist plugins`, and `devassist plugins new`."""

import json
import sys
from collections.abc import Iterator
from typing import Any

import click
from rich.text import Text

from ...plugins.listing import list_plugins
from ...plugins.scaffold import write_plugin
from ...tools.definition import SCOPES
from ...util.errors import UsageError
from ...util.text import harmless
from ..flags import as_json
from ..result_display import show_usage_error
from ..stdout import strays_to_stderr
from ..terminal import console, warn

COLOURS = {"loaded": "green", "disabled": "yellow", "failed": "red"}


@click.group(invoke_without_command=True)
@as_json
@click.pass_context
def plugins(context: click.Context, as_json: bool) -> int:
    """List the plugins and what they offer, or start a new one."""
    if context.invoked_subcommand:
        return 0
    try:
        with strays_to_stderr():
            listing = list_plugins()
    except UsageError as error:
        return show_usage_error(str(error), as_json)
    if as_json:
        sys.stdout.write(json.dumps(listing) + "\n")
        return 0
    out = console()
    for plugin in listing["plugins"]:
        title = harmless(f"{plugin['name']} {plugin['version']}".strip())
        out.print(Text.assemble((title, "bold"), "  ", (plugin["state"], COLOURS[plugin["state"]])))
        for label, text in _facts(plugin):
            if text:
                out.print(Text.assemble((f"  {label:<15}", "dim"), harmless(text)))
    errors = tuple(plugin["error"] for plugin in listing["plugins"] if plugin["error"])
    for warning in listing["warnings"]:
        if not warning.endswith(errors):
            warn(warning)
    return 0


def _facts(plugin: dict[str, Any]) -> Iterator[tuple[str, str | None]]:
    for scope in SCOPES:
        yield f"{scope} tools", ", ".join(t["name"] for t in plugin["tools"] if t["scope"] == scope)
    for kind in ("providers", "planners", "verifiers", "sandboxes", "runners"):
        yield kind, ", ".join(plugin[kind])
    yield "events", "listens" if plugin["listens"] else None
    yield "error", plugin["error"]


@plugins.command()
@click.argument("name")
def new(name: str) -> int:
    """Write an installable plugin, with tests, in ./devassist-NAME."""
    try:
        folder = write_plugin(name)
    except UsageError as error:
        return show_usage_error(str(error), as_json=False)
    console().print(
        f"Wrote {folder}. Next:\n  pip install --editable ./{folder}\n  pytest {folder}"
    )
    return 0
