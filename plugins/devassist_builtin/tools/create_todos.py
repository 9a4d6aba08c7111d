"""The tool that adds steps to a run's plan."""

from typing import Annotated

from devassist import ToolContext, ToolError, tool

from ._todos import MAX_TODOS, Todo, Todos


@tool(scope="control", commands=("run",))
def create_todos(
    ctx: ToolContext,
    descriptions: list[str],
    parent: Annotated[int | None, "The to-do that these are sub-steps of"] = None,
    after: Annotated[list[int] | int | None, "To-dos that must be complete first"] = None,
) -> str:
    """Add steps to the plan. They are numbered from 1."""
    todos = Todos(ctx)
    if not descriptions or len(todos.items) + len(descriptions) > MAX_TODOS:
        raise ToolError(f"descriptions must hold a step, and a plan at most {MAX_TODOS}")
    if parent is not None and todos.get(parent, "parent").notes is not None:
        raise ToolError(f"parent {parent} is already complete")
    earlier = [after] if isinstance(after, int) else after or []
    waiting, seen = [todos.get(index, "after") for index in earlier], set()
    while waiting:
        todo = waiting.pop()
        if todo.index == parent:
            raise ToolError(f"after would make these wait for {parent}, which waits for them")
        if todo.index not in seen:
            seen.add(todo.index)
            waiting += todos.waits_for(todo)
    for description in descriptions:
        todos.items.append(Todo(len(todos.items) + 1, description, parent, earlier))
    return todos.publish()
