"""`devassist memory`."""

import json
import sys
from typing import Any

import click
from rich.text import Text

from ...memory.admin import forget, list_memory
from ...memory.stores.base import StoreFault
from ...result import Result, Status
from ...util.errors import UsageError
from ...util.text import counted, harmless, one_line, some_of
from ..flags import HERE, as_json, optional
from ..result_display import show_result, show_usage_error
from ..terminal import console, warn

MOST_SHOWN = 20


@click.command(epilog=HERE)
@optional("path")
@click.option("--search", metavar="WORDS", help="Show what matches.")
@click.option("--forget", "ids", metavar="ID", multiple=True, help="Forget this entry. Repeatable.")
@click.option("--forget-all", "everything", is_flag=True, help="Forget the project.")
@as_json
def memory(
    path: str | None, search: str | None, ids: tuple[str, ...], everything: bool, as_json: bool
) -> int:
    """Show what is remembered of a project, or forget it."""
    if ids or everything:
        return forget_memory(path, list(ids), everything, as_json)
    return show_memory(path, search, as_json)


def show_memory(path: str | None, search: str | None, as_json: bool) -> int:
    """Print what is remembered of the project, or what matches `search`. Returns the exit code."""
    try:
        listing = list_memory("." if path is None else path, search, warn)
    except (UsageError, StoreFault) as error:
        return _show_failure(error, as_json)
    if as_json:
        sys.stdout.write(json.dumps(listing) + "\n")
        return 0
    out = console()
    out.print(harmless(f"{listing['project']}, in {listing['store']}"))
    sections = {"facts": _fact, "episodes": _episode, "working": _working}
    for name, describe in sections.items():
        if entries := listing[name]:
            out.print(Text(f"\n{name.title()}", "bold"))
        for entry in entries[:MOST_SHOWN]:
            first, *rest = (one_line(line, 160) for line in describe(entry) if line)
            out.print(Text.assemble((f"  {one_line(entry['id'], 60)}  ", "cyan"), first))
            for line in rest:
                out.print(f"      {line}")
        if len(entries) > MOST_SHOWN:
            out.print(f"  and {len(entries) - MOST_SHOWN} more; use --search or --json")
    if not any(listing[name] for name in sections):
        out.print("Nothing is remembered." if search is None else "Nothing matches.")
    return 0


def forget_memory(path: str | None, ids: list[str], everything: bool, as_json: bool) -> int:
    """Forget these entries, or all of the project's. Returns the exit code."""
    if everything == bool(ids):
        return show_usage_error("give either --forget ID or --forget-all", as_json)
    try:
        count = forget("." if path is None else path, None if everything else ids, warn)
    except (UsageError, StoreFault) as error:
        return _show_failure(error, as_json)
    if as_json:
        sys.stdout.write(json.dumps({"forgotten": count}) + "\n")
    else:
        console().print(f"Forgot {counted(count, 'record')}.")
    return 0


def _fact(fact: dict[str, Any]) -> list[str]:
    return [f"{fact['text']} ({counted(fact['seen'], 'run')})"]


def _episode(episode: dict[str, Any]) -> list[str]:
    fate = "applied" if episode["applied"] else "not applied"
    if episode["undone"]:
        fate = "undone"
    patch = f", {fate}: {some_of(episode['changed'], 3)}" if episode["changed"] else ""
    return [
        f"{episode['command']}, {episode['status'].replace('_', ' ')}{patch}",
        episode["request"],
        some_of(episode["failures"], 1),
        *(f"rejected: {attempt['reason']}" for attempt in episode["rejected"]),
    ]


def _working(notes: dict[str, Any]) -> list[str]:
    todos, attempts = len(notes["todos"]), len(notes["attempts"])
    return [f"{counted(todos, 'to-do')}, {counted(attempts, 'rejected attempt')}"]


def _show_failure(error: UsageError | StoreFault, as_json: bool) -> int:
    if isinstance(error, UsageError):
        return show_usage_error(str(error), as_json)
    result = Result(status=Status.ENVIRONMENT_ERROR, reason="memory_failed", summary=str(error))
    return show_result(result, as_json)
