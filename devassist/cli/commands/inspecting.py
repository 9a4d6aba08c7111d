"""Those that show what is remembered, installed and working."""

import click

from ..flags import HERE, as_json, optional
from ..stdout import strays_to_stderr


@click.command(epilog=HERE)
@optional("path")
@click.option("--search", metavar="WORDS", help="Show what matches.")
@click.option("--forget", metavar="ID", multiple=True, help="Forget this entry. Repeatable.")
@click.option("--forget-all", "everything", is_flag=True, help="Forget the project.")
@as_json
def memory(
    path: str | None, search: str | None, forget: tuple[str, ...], everything: bool, as_json: bool
) -> int:
    """Show what is remembered of a project, or forget it."""
    from .memory import forget_memory, show_memory

    if forget or everything:
        return forget_memory(path, list(forget), everything, as_json)
    return show_memory(path, search, as_json)


@click.command(epilog=HERE)
@optional("path")
@as_json
def doctor(path: str | None, as_json: bool) -> int:
    """Say what works on this machine, and what to do about the rest."""
    from ..diagnosis import examine
    from ..result_display import show_findings

    with strays_to_stderr():
        findings = examine(path or ".")
    return show_findings(findings, as_json)


@click.group(invoke_without_command=True)
@as_json
@click.pass_context
def plugins(context: click.Context, as_json: bool) -> int:
    """List the plugins and what they offer, or start a new one."""
    from .plugins import show_plugins

    return 0 if context.invoked_subcommand else show_plugins(as_json)


@plugins.command()
@click.argument("name")
def new(name: str) -> int:
    """Write an installable plugin, with tests, in ./devassist-NAME."""
    from .plugins import start_plugin

    return start_plugin(name)
