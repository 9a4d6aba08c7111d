"""A run's to-dos: a small graph of steps, sub-steps and the order they must come in."""

from collections.abc import Iterator
from dataclasses import dataclass

from devassist import ToolContext, ToolError

MAX_TODOS = 100
STATE_KEY = "builtin.todos"


@dataclass
class Todo:
    """One step of the plan. `parent` and `after` hold the indexes of other steps."""

    index: int
    description: str
    parent: int | None
    after: list[int]
    notes: str | None = None
    """Set when it is complete."""


class Todos:
    """The plan, loaded from the run's state. `publish` saves a change."""

    def __init__(self, ctx: ToolContext) -> None:
        self._ctx = ctx
        self.items = [Todo(**fields) for fields in ctx.state.get(STATE_KEY, [])]

    def get(self, index: int, argument: str) -> Todo:
        """The to-do with an index. An error names the tool's `argument` that gave it."""
        if not 1 <= index <= len(self.items):
            known = f"from 1 to {len(self.items)}" if self.items else "made by create_todos first"
            raise ToolError(f"{argument} {index} is no to-do; it must be {known}")
        return self.items[index - 1]

    def waits_for(self, todo: Todo) -> list[Todo]:
        """The open steps that block a to-do: its sub-steps, and what it or a parent comes after."""
        needed = [each for each in self.items if each.parent == todo.index]
        for step in self.lineage(todo.index):
            needed += [self.items[index - 1] for index in step.after]
        return [each for each in needed if each.notes is None]

    def lineage(self, index: int | None) -> Iterator[Todo]:
        """A to-do, its parent, and so on up."""
        while index:
            yield self.items[index - 1]
            index = self.items[index - 1].parent

    def _in_order(self, parent: int | None = None, depth: int = 0) -> Iterator[tuple[Todo, int]]:
        for todo in self.items:
            if todo.parent == parent:
                yield todo, depth
                yield from self._in_order(todo.index, depth + 1)

    def publish(self) -> str:
        """Save the to-dos, tell the listeners, and return the list for the model."""
        self._ctx.state[STATE_KEY] = [vars(todo) for todo in self.items]
        rows = [
            {**vars(todo), "depth": depth, "done": todo.notes is not None}
            for todo, depth in self._in_order()
        ]
        self._ctx.emit("todos", todos=rows)
        return "\n".join(
            f"{'  ' * row['depth']}[{'x' if row['done'] else ' '}]"
            f" {row['index']}. {row['description']}"
            for row in rows
        )
