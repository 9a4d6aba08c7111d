"""The tool with which the model asks for its work to be checked."""

from devassist import ToolContext, tool


@tool(scope="control")
def finish(ctx: ToolContext, summary: str) -> str:
    """Say that the work is done. The user reads the summary."""
    ctx.finish(summary)
    return "The work will now be checked."
