"""The tool that runs a shell command in the sandbox."""

from devassist import ToolContext, tool

from ._commands import run_and_report


@tool(scope="execute")
def run_command(ctx: ToolContext, command: str) -> str:
    """Run a bash command in the project's folder. There is no .git, and as a rule no network."""
    return run_and_report(ctx, command)
