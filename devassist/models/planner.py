"""What a planner implements: a program that takes a run's turns in place of a language model."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ..messages import Message, ToolCall


@dataclass(frozen=True, kw_only=True)
class PlannerView:
    """What a planner knows at the start of a turn."""

    tools: Collection[str]
    """The names of the tools that the run offers."""
    results: Sequence[Message]
    """The result of each of its calls so far, oldest first. `answers` is the call."""
    state: Mapping[str, Any]
    """The tools' shared `state`."""


class Planner(Protocol):
    """Chooses tool calls by its own rules. It gets no prompt, and costs nothing."""

    def next_calls(self, view: PlannerView) -> Sequence[ToolCall]:
        """The calls of one turn. The last turn ends with `finish` or `give_up`."""


@dataclass(frozen=True, kw_only=True)
class PlannerKind:
    """A planner that `--model` can name."""

    name: str
    create: Callable[[str, str | None], Planner]
    """Takes the command and the request. It raises `UsageError` for what it cannot do."""
