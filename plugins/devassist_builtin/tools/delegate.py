"""The tool that hands a question to a read-only subagent."""

from devassist import ToolContext, ToolError, tool


@tool(scope="control")
def delegate(ctx: ToolContext, task: str) -> str:
    """Put a question that takes much reading to a read-only worker. It sees only `task`, and uses
    up to 5 of your turns."""
    if not task.strip():
        raise ToolError("task is empty; give the worker a question")
    return ctx.delegate(task)
