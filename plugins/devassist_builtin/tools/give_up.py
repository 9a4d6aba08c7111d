"""The tool with which the model ends a run that it cannot complete."""

from devassist import ToolContext, tool


@tool(scope="control")
def give_up(ctx: ToolContext, reason: str) -> str:
    """Stop, saying what you found and what stands in the way."""
    ctx.give_up(reason)
    return "Stopping."
