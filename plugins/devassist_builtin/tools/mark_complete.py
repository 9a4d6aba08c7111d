"""The tool that ticks off a step of the plan."""

from devassist import ToolContext, ToolError, tool

from ._todos import Todos


@tool(scope="control", commands=("run",))
def mark_complete(ctx: ToolContext, index: int, completion_notes: str) -> str:
    """Mark a to-do as done, with a note of how it went."""
    todos = Todos(ctx)
    todo = todos.get(index, "index")
    if waiting := todos.waits_for(todo):
        raise ToolError(f"index {index} waits for {waiting[0].index}; complete that first")
    todo.notes = completion_notes
    return todos.publish()
